"""Plants faults at random in sound experts, and counts what the audit finds.

python benchmarks/audits.py FIRST_SEED SEEDS ENV=EXPERT ...
"""

import sys
import tempfile
import time
from collections import Counter
from functools import partial

import gymnasium as gym
import numpy as np

import tuil_core
from tuil_core.base.progress import drain
from tuil_core.base.settings import Settings
from tuil_core.envs.rollout import play
from tuil_core.experts.load import load_expert
from tuil_core.tree import Test
from tuil_core.tree.text import expression
from tuil_core.workflows.inputs import simulator_of

TREES = (
    {"splits": "oblique", "max_nodes": 7},
    {"splits": "axis", "max_nodes": 15},
    {"splits": "axis", "max_nodes": 63},
)
QUICK = {"algo": "dagger", "objective": "fidelity", "iterations": 4, "validation_episodes": 10, "test_episodes": 10}


class Noisy(gym.ObservationWrapper):
    """One more feature, which is noise."""

    def __init__(self, name):
        super().__init__(gym.make(name))
        space = self.env.observation_space
        self.observation_space = gym.spaces.Box(*(np.float32([*e, x]) for e, x in ((space.low, 0), (space.high, 1))))

    def observation(self, observation):
        return np.float32([*observation, self.np_random.random()])


class Faulty:
    """A sound expert that takes a wrong action in some rows."""

    def __init__(self, sound, wrong_in):
        self.sound, self.wrong_in = sound, wrong_in

    def act(self, rows):
        space, actions = self.sound.actions, self.sound.act(rows[:, : len(self.sound.schema.names)])
        wrong = self.wrong_in(rows)
        actions[wrong] = -actions[wrong] if space.continuous else (actions[wrong] + 1) % len(space.values)
        return actions

    def predict(self, observations):
        actions = self.act(np.atleast_2d(observations))
        return actions if np.ndim(observations) > 1 else actions[0]


class Doomed:
    """A sound expert that takes one action throughout after some starts."""

    def __init__(self, sound, bad_start):
        self.sound, self.bad_start = sound, bad_start

    def reset(self):
        self.doomed = None

    def __call__(self, observation):
        self.doomed = self.bad_start(observation[None])[0] if self.doomed is None else self.doomed
        return self.sound.act(observation[None])[0] * (not self.doomed)


def within(ranges, rows):
    return np.all([(low < rows[:, index]) & (rows[:, index] <= high) for index, (low, high) in ranges.items()], axis=0)


def random_box(rows, rng, features, width):
    """On some features that vary, a range that holds about `width` of the rows."""
    varying = [index for index, column in enumerate(rows.T) if len(np.unique(column)) > 2]
    lows = {index: rng.uniform(0, 1 - width) for index in rng.permutation(varying)[:features].tolist()}
    return {index: np.quantile(rows[:, index], [low, low + width]) for index, low in lows.items()}


def costly_box(simulator, sound, rows, rng):
    """A box with 1 to 8% of the states, in which the wrong action loses a tenth of the return."""
    seeds = np.arange(40)
    level = play(simulator, sound, seeds).returns.mean()
    for _ in range(60):
        if 0.01 < within(box := random_box(rows, rng, 2, rng.uniform(0.15, 0.3)), rows).mean() < 0.08:
            faulty = drain(load_expert(Faulty(sound, partial(within, box)), simulator))
            if play(simulator, faulty, seeds).returns.mean() < level - 0.1 * abs(level):
                return box
    return None


def matches(found, box, rows, run):
    """Whether a rule and the planted box each hold at least half of the other's rows."""
    sums = {expression(test, run.schema): test for _, test in run.tree.tests()}
    sums |= {name: Test.on(index, 0) for index, name in enumerate(run.schema.names)}
    bounds = [(-np.inf if a is None else a, np.inf if b is None else b) for a, b in found.ranges.values()]
    named = within(dict(enumerate(bounds)), np.column_stack([sums[name].total(rows) for name in found.ranges]))
    planted = within(box, rows)
    return (named & planted).sum() >= max(named.sum(), planted.sum(), 1) / 2


def trial(name, source, seed, tally):
    simulator, rng = simulator_of(Settings.parse({"env": name})), np.random.default_rng(seed)
    sound = drain(load_expert(source, simulator))
    steps = play(simulator, sound, np.arange(200), 200).steps
    rows, starts = steps.observations, steps.observations[steps.step == 0]

    def audited(kind, env, expert, judge, planted=()):
        with tempfile.TemporaryDirectory() as folder:
            run = tuil_core.train(env=env, expert=expert, seed=seed, out=folder, jobs=1, **QUICK, **TREES[seed % 3])
            started = time.process_time()
            found = tuil_core.audit(run, env=env, expert=expert, jobs=1)
            right = bool(judge(found, run))
        tally.update({(kind, right): 1})
        subjects = "; ".join(f"{finding.kind} {finding.subject}" for finding in found.findings)
        print(
            name, seed, kind, "right" if right else "WRONG", f"{time.process_time() - started:.1f} s", subjects, planted
        )

    audited("sound", name, source, lambda found, run: not found.findings)
    if box := costly_box(simulator, sound, rows, rng):
        faulty = Faulty(sound, partial(within, box))
        seen = play(simulator, drain(load_expert(faulty, simulator)), np.arange(100), 100).steps.observations
        audited(
            "region",
            name,
            faulty,
            lambda found, run: any(r.fault and matches(r, box, seen, run) for r in found.regions),
            box,
        )
    bad = random_box(starts, rng, 1, rng.uniform(0.06, 0.2))
    doomed = Doomed(sound, partial(within, bad))
    audited(
        "starts", name, doomed, lambda found, run: any(matches(r, bad, starts, run) for r in found.failures.starts), bad
    )
    misled = Faulty(sound, partial(within, {-1: (rng.uniform(0.8, 0.95), 1)}))
    audited(
        "feature",
        partial(Noisy, name),
        misled,
        lambda found, run: any(f.fault and f.feature == run.schema.names[-1] for f in found.features),
    )


if __name__ == "__main__":
    first, count, tally = int(sys.argv[1]), int(sys.argv[2]), Counter()
    for task in sys.argv[3:]:
        for seed in range(first, first + count):
            trial(*task.split("=", 1), seed, tally)
    for kind in ("sound", "feature", "region", "starts"):
        print(f"{kind}: right in {tally[kind, True]} of {tally[kind, True] + tally[kind, False]}")
