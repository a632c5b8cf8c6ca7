"""Learning from logs: the time for a million rows, and what `--objective return` recovers from a mixed log.

python benchmarks/logs.py [time] [mixed] [--seeds FIRST COUNT]
"""

import argparse
import resource
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pandas as pd
from common import header, row, scratch_home, timed

import tuil_core

ROWS, EPISODES = 1_000_000, 30
EXPERTS = {
    "CartPole-v1": lambda state: int(state[2] + 0.3 * state[3] + 0.02 * state[0] + 0.05 * state[1] > 0),
    "MountainCar-v0": lambda state: 2 * int(state[1] > 0 or (state[1] == 0 and state[0] < -0.5)),
}
POOR = {"CartPole-v1": lambda state: int(state[2] > 0), "MountainCar-v0": lambda state: 2 * int(state[0] < -0.5)}


def write_table(path, rows):
    values = np.random.default_rng(0).normal(size=(rows, 8))
    table = np.column_stack([values, values[:, 0] * values[:, 1] > 0])
    np.savetxt(path, table, ["%.5f"] * 8 + ["%d"], ",", header="a,b,c,d,e,f,g,h,action", comments="")


def write_transitions(path, rows):
    """Episodes of 200 steps with their rewards and next states, as pandas saves float32."""
    rng = np.random.default_rng(0)
    states = np.cumsum(rng.standard_normal((rows // 200, 201, 4), np.float32), axis=1)
    now, after = states[:, :-1].reshape(-1, 4), states[:, 1:].reshape(-1, 4)
    table = {"episode": np.arange(rows) // 200, **{f"obs_{index}": now[:, index] for index in range(4)}}
    table |= {"action": (now[:, 2] + 0.3 * now[:, 3] > 0) * 1, "reward": rng.random(rows, np.float32)}
    table |= {f"next_obs_{index}": after[:, index] for index in range(4)}
    pd.DataFrame(table | {"done": np.arange(rows) % 200 == 199}).to_csv(path, index=False)


def time_training(path):
    """The whole command's seconds, and its CPU seconds."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-m", "tuil", "train", "--demos", path]
    seconds, _ = timed(subprocess.run, command, check=True, capture_output=True)
    return seconds, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def time_tables(folder):
    header("A million rows of CSV", "Seconds", "CPU seconds")
    for title, write in (("8 features", write_table), ("transitions of 4 features", write_transitions)):
        write(path := folder / "million.csv", ROWS)
        row(title, *(f"{value:.1f}" for value in min(time_training(path) for _ in range(3))))


def play(env, policy, rng, first, *, steps=0):
    """`EPISODES` episodes, or else enough for that many steps."""
    rows, episode = [], first
    while len(rows) < steps if steps else episode < first + EPISODES:
        state, done = env.reset(seed=int(rng.integers(2**30)))[0], False
        while not done:
            after, reward, ended, cut, _ = env.step(action := policy(state))
            rows.append({"episode": episode, "obs": state, "action": action, "reward": reward})
            state, done = after, ended or cut
        episode += 1
    return pd.DataFrame(rows)


def returns(name, others, by_rows, seed):
    """Of plain cloning, of the return objective, and of cloning the expert's third."""
    env, rng = gym.make(name), np.random.default_rng(seed)
    policies = {"random": lambda _: int(rng.integers(env.action_space.n)), "poor": POOR[name]}
    good = play(env, EXPERTS[name], rng, 0)
    rest = [play(env, policies[kind], rng, 10**6 * n, steps=by_rows * len(good)) for n, kind in enumerate(others, 1)]
    mixed = pd.concat([good, *rest])
    trials = ({"demos": mixed}, {"demos": mixed, "objective": "return"}, {"demos": good})
    return [tuil_core.evaluate(tuil_core.train(seed=seed, **trial), 300, env=name, jobs=1).mean for trial in trials]


def mixed_logs(seeds):
    header("Environment", "The other two thirds", "Thirds of", "BC", "Return", "BC on the expert's", "Recovered")
    for name in EXPERTS:
        for others in (("random", "random"), ("random", "poor"), ("poor", "poor")):
            for by_rows in (False, True):
                plain, weighted, best = np.mean([returns(name, others, by_rows, seed) for seed in seeds], axis=0)
                share = f"{(weighted - plain) / (best - plain):.0%}" if best > plain + 0.02 * abs(best) else "no gap"
                figures = (f"{value:.0f}" for value in (plain, weighted, best))
                row(name, " and ".join(dict.fromkeys(others)), "rows" if by_rows else "episodes", *figures, share)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=["time", "mixed"])
    parser.add_argument("--seeds", nargs=2, type=int, default=(1_000, 10))
    given = parser.parse_args()
    with scratch_home() as home:
        if "time" in given.parts:
            time_tables(home)
        if "mixed" in given.parts:
            mixed_logs(range(given.seeds[0], sum(given.seeds)))
