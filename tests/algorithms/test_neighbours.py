"""Each algorithm beats its neighbour on a small problem that needs what it adds."""

import numpy as np
import pytest
from helpers import AGENTS, ENVS

import tuil_core

SMALL = {"iterations": 3, "samples": 200, "validation_episodes": 4, "test_episodes": 4, "seed": 100, "jobs": 1}
FEET = [0, 0, 0, 0, 1, 1, 1, 1, 1, 0, 1, 1, 1]  # on the bridge: a habit, but for planks 9 and 10


def swerve_or_climb(observation):
    mile, in_ditch = observation
    return 2 if in_ditch else int(mile % 10 == 5)


def along_the_top(state):
    """Crosses CliffWalking in 17 steps. The best route takes 13."""
    row, column = divmod(state, 12)
    return 2 if column == 11 else 0 if row else 1


def with_a_dip(state):
    """The same route with a needless dip halfway: 19 steps."""
    return {5: 2, 17: 1}.get(state, along_the_top(state))


def bridge_values():
    values = np.full((13, 2), 0.99)
    values[[9, 10]] = 0
    values[range(13), FEET] = 1
    return values


def test_dagger_beats_bc_where_errors_compound():
    """Three nodes cannot hold the four potholes. BC stays in the ditch from the first, and DAgger climbs out."""
    road = {"env": f"{ENVS}:Road", "expert": swerve_or_climb, "max_nodes": 3, **SMALL}
    bc, dagger = (tuil_core.train(**road, algo=algo).result for algo in ("bc", "dagger"))
    assert dagger.expert_score.mean == 40
    assert bc.score.mean == 5
    assert dagger.score.mean == 36


@pytest.mark.parametrize("expert", [bridge_values(), lambda plank: FEET[plank]], ids=["values", "rollouts"])
def test_viper_beats_dagger_where_few_states_are_critical(expert):
    """There is one test to spend. DAgger spends it on the expert's habit, and VIPER on the planks that matter."""
    bridge = {"env": f"{ENVS}:Bridge", "expert": expert, "max_nodes": 3, **SMALL}
    dagger, viper = (tuil_core.train(**bridge, algo=algo).result for algo in ("dagger", "viper"))
    assert dagger.score.mean == 0
    assert viper.score.mean == viper.expert_score.mean == 1


@pytest.mark.parametrize(
    ("algo", "expert", "copied", "improved"), [("aggrevate", along_the_top, -17, -13), ("hybrid", with_a_dip, -19, -17)]
)
def test_costs_beat_dagger_with_a_weak_expert(algo, expert, copied, improved):
    cliff = {"env": "CliffWalking-v1", "expert": expert, "max_steps": 50, "test_episodes": 4, "seed": 100}
    dagger, costed = (tuil_core.train(**cliff, algo=name).result for name in ("dagger", algo))
    assert (dagger.score.mean, dagger.changed_labels) == (copied, None)
    assert costed.score.mean >= improved
    assert costed.changed_labels > 0


def test_aggrevate_beats_dagger_where_costs_are_noisy():
    """The expert watches the pole's spin alone. No state comes twice, so the evidence is that of its neighbours."""
    pole = {"env": "CartPole-v1", "expert": lambda seen: int(seen[3] > 0), "max_steps": 300, "max_nodes": 7}
    pole |= {"iterations": 5, "validation_episodes": 20, "test_episodes": 20, "seed": 100, "jobs": 1}
    dagger, aggrevate = (tuil_core.train(**pole, algo=algo).result for algo in ("dagger", "aggrevate"))
    assert dagger.score.mean < 230
    assert aggrevate.score.mean > 280


def test_gail_beats_bc_from_one_short_demonstration():
    """By the last round's tree, so that choosing among the rounds by their reward earns nothing."""
    returns = {"bc": [], "gail": []}
    for each in range(400, 404):
        pole = {"env": "CartPole-v1", "seed": each, "jobs": 1}
        tuil_core.record(f"{each}.csv", 1, expert=f"{AGENTS}:balance", max_steps=40, **pole)
        for algo, earned in returns.items():
            run = tuil_core.train(
                **pole, demos=f"{each}.csv", algo=algo, max_steps=200, validation_episodes=20, test_episodes=2
            )
            earned.append(run.rounds[-1].returns.mean())
    assert np.mean(returns["gail"]) > np.mean(returns["bc"]) + 50
