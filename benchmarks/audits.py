"""Plants faults at random in sound experts, and counts what the audit finds.

python benchmarks/audits.py --first 100 --seeds 3 CartPole-v1=tests/fixtures/agents.py:balance
"""

import argparse
import time
from collections import Counter
from functools import partial
from itertools import product

import gymnasium as gym
import numpy as np
from common import row, scratch_home

import tuil_core
from tuil_core.base.policy import Policy
from tuil_core.base.progress import drain
from tuil_core.base.settings import Settings
from tuil_core.envs.rollout import play
from tuil_core.experts.load import load_expert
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


class Faulty(Policy):
    """A sound expert that takes a wrong action in some rows."""

    def __init__(self, sound, wrong_in):
        self.sound, self.wrong_in = sound, wrong_in

    def act(self, rows):
        space, actions = self.sound.actions, self.sound.act(rows[:, : len(self.sound.schema.names)])
        wrong = self.wrong_in(rows)
        actions[wrong] = -actions[wrong] if space.continuous else (actions[wrong] + 1) % len(space.values)
        return actions

    def choose(self, step):
        return self.act(step.observations)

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
    return {index: np.quantile(rows[:, index], [low, low + width]).round(4).tolist() for index, low in lows.items()}


def costly_box(simulator, sound, rows, rng):
    """A box with 1 to 8% of the states, in which the wrong action loses a tenth of the return."""
    seeds = np.arange(20)
    level = play(simulator, sound, seeds).returns.mean()
    for _ in range(30):
        if 0.01 < within(box := random_box(rows, rng, 2, rng.uniform(0.15, 0.3)), rows).mean() < 0.08:
            faulty = Faulty(sound, partial(within, box))
            if play(simulator, faulty, seeds).returns.mean() < level - 0.1 * abs(level):
                return box
    return None


def judged(rules, box, rows, names):
    """A rule names a box if it has no other feature, and each holds at least half of the other's rows."""
    for rule in rules:
        if set(rule.ranges) <= {names[index] for index in box}:
            bounds = np.nan_to_num(np.array(list(rule.ranges.values()), float) * [-1, 1], nan=np.inf) * [-1, 1]
            named, planted = (
                within(dict(zip(map(names.index, rule.ranges), bounds, strict=True)), rows),
                within(box, rows),
            )
            if (named & planted).sum() >= max(named.sum(), planted.sum(), 1) / 2:
                return "named"
    return "another rule" if rules else "nothing"


def trials(name, source, rng, kinds):
    """Each has a kind, an environment, an expert, what was planted, and a judge of the audit."""
    simulator = simulator_of(Settings.parse({"env": name}))
    sound, names = drain(load_expert(source, simulator)), simulator.schema.names
    steps = play(simulator, sound, np.arange(100), 100).steps
    rows, starts = steps.observations, steps.observations[steps.step == 0]
    bad, noisy = random_box(starts, rng, 1, rng.uniform(0.06, 0.2)), {-1: (rng.uniform(0.8, 0.95), 1)}

    def noise_is_named(found):
        return "named" if found.tree.schema.names[-1] in [one.subject for one in found.findings] else "nothing"

    def region_is_named(found):
        seen = play(simulator, Faulty(sound, partial(within, box)), np.arange(50), 50).steps.observations
        return judged([region for region in found.regions if region.fault], box, seen, names)

    if "sound" in kinds:
        yield "sound", name, source, "", lambda found: "a finding" if found.findings else "nothing"
    if "feature" in kinds:
        yield "feature", partial(Noisy, name), Faulty(sound, partial(within, noisy)), noisy, noise_is_named
    if "region" in kinds and (box := costly_box(simulator, sound, rows, rng)):
        yield "region", name, Faulty(sound, partial(within, box)), box, region_is_named
    if "starts" in kinds:
        doomed = Doomed(sound, partial(within, bad))
        yield "starts", name, doomed, bad, lambda found: judged(found.failures.starts, bad, starts, names)


if __name__ == "__main__":
    parser, tally = argparse.ArgumentParser(), Counter()
    parser.add_argument("tasks", nargs="+", metavar="ENV=EXPERT")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--kinds", default="sound,feature,region,starts")
    given = parser.parse_args()
    with scratch_home():
        for seed, (number, task) in product(range(given.first, given.first + given.seeds), enumerate(given.tasks)):
            rng = np.random.default_rng([seed, number])
            for kind, env, expert, planted, judge in trials(*task.split("=", 1), rng, given.kinds):
                run = tuil_core.train(env=env, expert=expert, seed=seed, jobs=1, **QUICK, **TREES[seed % 3])
                started = time.process_time()
                found = tuil_core.audit(run, env=env, expert=expert, jobs=1)
                seconds, outcome = time.process_time() - started, judge(found)
                tally[kind, outcome] += 1
                subjects = "; ".join(f"{finding.kind} {finding.subject}" for finding in found.findings)
                row(run.env_name, seed, kind, outcome, f"{seconds:.1f} s", subjects, planted)
    for (kind, outcome), count in sorted(tally.items()):
        row(kind, outcome, count)
