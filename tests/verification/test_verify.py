import contextlib
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from helpers import BALANCER, edge_states, gym_return, on, plain_schema, planted, random_tree, simulator_of
from hypothesis import given
from hypothesis import strategies as st

from tuil_core import Debugger, InputError, verify
from tuil_core.tree import Leaf, Test, Tree
from tuil_core.tree.distance import Boundaries
from tuil_core.tree.region import contains
from tuil_core.tree.space import StateSpace
from tuil_core.verification.equivalence import compare_trees
from tuil_core.verification.language import parse_rule
from tuil_core.verification.rules import decide

SCHEMA = plain_schema()
SPACE = StateSpace(SCHEMA, np.zeros(3, dtype=np.float32), np.array([1.0, 2.0, 0.5]))
WORDS = "if then x y left > <= = is not and or , + - * 1 0.5 ( the action always"
RULE = "when `pole_angle > 0.1` and `pole_angular_velocity > 0`, the action is `push_right`"
trees = st.builds(random_tree, st.just(SCHEMA), st.integers(1, 8), st.integers(0, 999), st.booleans())


def verdict(nodes, text, schema=SCHEMA):
    return decide(Tree(schema, nodes), StateSpace.around(schema, schema.encode([])), parse_rule(text, schema))


def test_a_rule_is_proved_and_a_planted_sliver_is_found():
    assert verify(planted("CartPole-v1", *BALANCER), RULE)[0].status == "proved"
    faulty = planted("CartPole-v1", *BALANCER[:4], on(0, 1.0), Leaf(1), on(0, 1.0000001), Leaf(0), Leaf(1))
    (found,) = verify(faulty, RULE)
    assert (found.status, found.state[0]) == ("refuted", np.float32(1.0000001))
    assert found.state[2] > 0.1
    assert faulty.tree.predict([found.state]) == 0


@given(trees, st.integers(-2, 2), st.integers(-2, 2), st.sampled_from(["left", "not left", "=up or if"]))
def test_a_verdict_agrees_with_brute_force(tree, x, total, outcome):
    rule = parse_rule(f"if x >= {x} and y - 2*z < {total} then the action is {outcome}", SCHEMA)
    found = decide(tree, SPACE, rule)
    states = np.float32([found.state]) if found.state else 2 * edge_states(tree, 3_000)
    states = states[(states[:, 0] >= x) & (states[:, 1].astype(float) - 2 * states[:, 2].astype(float) < total)]
    assert np.isin(tree.act(states), rule.allowed).all() == (found.status != "refuted")


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("when x <= 0.1, the action is left", "proved"),
        ("when x >= 0.1, the action is if", "refuted"),
        ("if 0.1 < x then if", "proved"),
        ("IF -1 < x ≤ 0 or x = 0.1 THEN left", "proved"),
        ("when x != 0.1 the action is not =up.", "proved"),
        ("always left", "refuted"),
    ],
)
def test_edges_are_exact(text, status):
    assert verdict((on(0, 0.1), Leaf(-1), Leaf(2)), text).status == status


def test_oblique_rules():
    nodes = (Test(((0, 1.0), (1, 1.0)), 0.0), Leaf(-1), Leaf(2))
    assert verdict(nodes, "if x > 0 and y > 0 then if").status == "proved"
    assert verdict(nodes, "if x + z > 1 and y - z > 0 then if").status == "proved"
    assert verdict(nodes, "if x + z > 1 and y - z > -1.01 then if").status == "refuted"
    assert verdict(nodes, "if x + z > 0 and y - z > 0 then if").status == "undecided"


def test_only_real_states_count():
    arm, taxi = simulator_of("Pendulum-v1").schema, simulator_of("Taxi-v4").schema
    corner = (on(1, 0.8), Leaf((0.0,)), Leaf((2.0,)))
    assert verdict(corner, "if cos_angle > 0.61 then torque = 0", arm).status == "proved"
    assert np.hypot(*verdict(corner, "if cos_angle > 0.59 then torque < 1", arm).state[:2]) == pytest.approx(1)
    slanted = (Test(((0, 1.0), (1, 1.0), (2, 0.5)), 1.5), Leaf((0.0,)), Leaf((2.0,)))
    assert verdict(slanted, "if angular_velocity < 0.1 then torque = 0", arm).status == "proved"
    assert np.hypot(*verdict(slanted, "if angular_velocity < 0.2 then torque = 0", arm).state[:2]) == pytest.approx(1)
    assert verdict((on(2, 3), Leaf(4), Leaf(5)), "if passenger is not aboard then pick_up", taxi).status == "proved"
    assert (
        verdict((on(0, 2.2), Leaf(0), on(0, 2.8), Leaf(5), Leaf(1)), "always south or north", taxi).status == "proved"
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("if xx > 0 then left", "Did you mean x"),
        ("if x > 0 then lef", "Did you mean left"),
        ("if x > 1 and x < 0 then left", "No state"),
        ("if __import__('os') then left", "feature"),
        ("if x > 1e99 then left", "32-bit"),
    ],
)
def test_a_bad_rule_is_explained(text, words):
    with pytest.raises(InputError, match=words):
        verdict((Leaf(0),), text)


@given(
    st.lists(
        st.sampled_from(WORDS.split()) | st.text(max_size=3),
        max_size=12,
    )
)
def test_the_parser_reads_or_refuses_anything(words):
    with contextlib.suppress(InputError):
        assert parse_rule(" ".join(words), SCHEMA).cases


def test_rules_come_from_a_file():
    text = f'rules = ["{RULE}"]\n[[rule]]\nwhen = "pole_angle < 0"\nthen = "push_left"\n'
    Path("rules.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert [v.status for v in verify(planted("CartPole-v1", *BALANCER), rules_file="rules.toml")] == [
        "proved",
        "refuted",
    ]


@given(trees, st.integers(0, 99))
def test_the_distance_is_reached_and_nothing_is_closer(tree, seed):
    rng = np.random.default_rng(seed)
    state, boundaries = rng.normal(size=3).astype(np.float32), Boundaries(tree, SPACE)
    (distance,), action = boundaries.distances(state[None]), tree.act(state[None])
    within = state + min(distance, 9) * 0.999 * SPACE.scale * rng.uniform(-2, 2, (2_000, 3)).clip(-1, 1)
    assert (tree.act(within.astype(np.float32)) == action).all()
    if distance < 100:
        point = next(boundaries.nearest(state))[1]
        assert tree.act(point[None]) != action
        assert np.abs((point - state) / SPACE.scale).max() == pytest.approx(distance, abs=1e-4)


def test_robustness_finds_a_planted_boundary_and_noise_costs_return():
    steady = (on(0, 2.0), Leaf(0), Leaf(1))
    assert verify(planted("CartPole-v1", *steady), radius=1, episodes=20)[0].status == "tested"
    assert verify(planted("CartPole-v1", on(0, -0.05), Leaf(1), *steady), radius=1, episodes=20)[0].status == "refuted"
    noise = verify(planted("CartPole-v1", *BALANCER), robustness=True, episodes=30)[0].figures["noise"]
    assert noise[0]["mean_return"] > noise[-1]["mean_return"]


@given(trees, trees)
def test_differences_are_real_and_complete(first, second):
    states = edge_states(first)[:300]
    found = compare_trees(first, second, SPACE, states, "")
    regions = found.figures.get("regions", [])
    assert sum(region["share"] for region in regions) == pytest.approx((first.act(states) != second.act(states)).mean())
    assert all(first.predict([region["state"]]) != second.predict([region["state"]]) for region in regions)
    assert compare_trees(first, first.simplified(), SPACE, states, "").status == "proved"


def test_equivalence_names_the_planted_region():
    moved = planted("CartPole-v1", on(3, -0.3), *BALANCER[1:])
    (region,) = verify(planted("CartPole-v1", *BALANCER), same_as=moved)[0].figures["regions"]
    assert region["when"] == ["-0.31 < pole_angular_velocity ≤ -0.3", "pole_angle > -0.016"]
    assert contains({((3, 1.0),): (-0.31, -0.3)}, np.float32(region["state"]))


def test_the_closed_loop_says_how_sure_it_is(cliff_run):
    assert [verify(cliff_run, min_return=level)[0].status for level in (-13, -12)] == ["proved", "refuted"]
    run = planted("MountainCar-v0", on(1, -1e-6), Leaf(0), Leaf(2))
    tested, refuted = (verify(run, min_return=level, episodes=300)[0] for level in (-130, -120))
    assert (tested.status, tested.figures["failure_bound_95"]) == ("tested", pytest.approx(0.01, rel=0.01))
    assert gym_return(gym.make("MountainCar-v0"), lambda seen: int(run.tree.predict([seen])[0]), refuted.seed) < -120


def test_the_search_finds_a_corner_that_random_starts_miss():
    sound, wasteful = (Leaf((0.0,)),), (on(2, 0.999), Leaf((0.0,)), Leaf((2.0,)))
    assert verify(planted("Pendulum-v1", *sound, max_steps=1), min_return=-9.971)[0].status == "tested"
    (found,) = verify(run := planted("Pendulum-v1", *wasteful, max_steps=1), min_return=-9.971)
    debugger = Debugger(run)
    debugger.load_start(found.start)
    assert (found.status, debugger.episode.total) == ("refuted", found.figures["worst_return"])
