import gymnasium as gym
import numpy as np
import pytest
from helpers import ENVS, Script, gym_return, simulator_of

from tuil_core import InputError
from tuil_core.envs.rollout import play
from tuil_core.envs.spaces import raw_observations, schema_of

RANGES = {
    "CartPole-v1": [(-2.4, 2.4), (-3, 3), (-0.20944, 0.20944), (-3, 3)],
    "MountainCar-v0": [(-1.2, 0.6), (-0.07, 0.07)],
    "MountainCarContinuous-v0": [(-1.2, 0.6), (-0.07, 0.07)],
    "Acrobot-v1": [(-np.pi, np.pi), (-np.pi, np.pi), (-4 * np.pi, 4 * np.pi), (-9 * np.pi, 9 * np.pi)],
    "Pendulum-v1": [(-np.pi, np.pi), (-8, 8)],
}


@pytest.mark.parametrize("name", RANGES)
def test_equations_match_gymnasium_on_random_and_boundary_states(name):
    simulator, env, rng = simulator_of(name), gym.make(name).unwrapped, np.random.default_rng(0)
    low, high = np.array(RANGES[name]).T
    states = np.clip(low + (high - low) * rng.uniform(-0.2, 1.2, (600, len(low))), low, high)
    actions = simulator.schema.actions.sample(len(states), rng)
    batch = simulator.place(states, np.zeros(len(states), dtype=int))
    rewards, terminated, _ = batch.step(actions)
    rows = zip(
        states,
        actions,
        batch.observe(),
        np.broadcast_to(rewards, len(states)),
        terminated,
        strict=True,
    )
    assert simulator.batched
    for state, action, observation, reward, ended in rows:
        env.reset(seed=0)
        env.state = state.copy()
        expected = env.step(action)
        assert observation == pytest.approx(expected[0], rel=1e-5, abs=1e-6)
        assert (reward, ended) == (pytest.approx(expected[1], rel=1e-5), expected[2])


@pytest.mark.parametrize(
    "name",
    [*RANGES, "FrozenLake-v1", "FrozenLake8x8-v1", "CliffWalking-v1", "Taxi-v4", "Blackjack-v1", "LunarLander-v3"],
)
def test_a_seed_gives_gymnasiums_episode(name):
    simulator, rng = simulator_of(name, max_steps=60), np.random.default_rng(1)
    script, env = simulator.schema.actions.sample(60, rng), gym.make(name)
    played = play(simulator, Script(script), np.arange(8), record=8)
    for seed in range(8):
        steps = iter(script)
        assert played.returns[seed] == pytest.approx(
            gym_return(env, lambda _, steps=steps: next(steps), seed, 60), rel=1e-4
        )
        assert (played.steps.observations[seed] == simulator.schema.encode([env.reset(seed=seed)[0]])[0]).all()


def test_an_acrobot_episode_is_the_same_in_any_batch():
    simulator, script = simulator_of("Acrobot-v1"), np.random.default_rng(0).integers(3, size=500)
    alone, together = (play(simulator, Script(script), np.arange(count), record=1).steps for count in (1, 40))
    assert len(alone) > 300
    assert (alone.observations == together.observations).all()


def test_a_long_random_episode_is_gymnasiums_too():
    simulator, env = simulator_of("CliffWalkingSlippery-v1", max_steps=600), gym.make("CliffWalkingSlippery-v1")
    played = play(simulator, Script([1] * 600), np.arange(6))
    assert played.returns.tolist() == [gym_return(env, lambda _: 1, seed, 600) for seed in range(6)]


def test_a_changed_environment_uses_the_adapter():
    heavier = gym.make("CartPole-v1")
    heavier.unwrapped.gravity = 20.0
    assert not simulator_of(heavier).batched
    assert not simulator_of(f"{ENVS}:wrapped_pole").batched
    assert not simulator_of("CartPole-v1", env_args="sutton_barto_reward=true").batched
    assert simulator_of(gym.make("CartPole-v1")).batched


def test_an_endless_environment_is_capped():
    played = play(simulator_of("CliffWalking-v1"), Script([0] * 1_000), np.arange(2))
    assert played.lengths.tolist() == [1_000] * 2
    assert played.capped.all()


def test_discrete_states_become_readable_features():
    schema, env = simulator_of("Taxi-v4").schema, gym.make("Taxi-v4").unwrapped
    assert schema.names == ("row", "column", "passenger", "destination")
    assert schema.encode(range(500)).tolist() == [list(env.decode(state)) for state in range(500)]


def test_every_kind_of_space_comes_back_as_it_was():
    parts = gym.spaces.Tuple((gym.spaces.Discrete(3, start=-1), gym.spaces.MultiBinary(2)))
    space = gym.spaces.Dict(a=parts, b=gym.spaces.MultiDiscrete([2, 5]), c=gym.spaces.Box(-1, 1, (2, 2)), seed=0)
    schema, samples = schema_of(space, gym.spaces.Discrete(2)), [space.sample() for _ in range(9)]
    rebuilt = raw_observations(space, schema, schema.encode(samples))
    assert all(
        (gym.spaces.flatten(space, a) == gym.spaces.flatten(space, b)).all()
        for a, b in zip(samples, rebuilt, strict=True)
    )


@pytest.mark.parametrize(("name", "clones"), [(f"{ENVS}:wrapped_pole", True), ("LunarLander-v3", False)])
def test_a_state_is_restored_by_clone_or_by_replay(name, clones):
    simulator = simulator_of(name)
    batch = simulator.start(np.array([3]))
    for _ in range(4):
        batch.step(np.array([1]))
    twin = simulator.restore(batch.save(np.array([0])), np.array([5]))
    for each in (batch, twin):
        each.step(np.array([0]))
    assert simulator.clones == clones
    assert (twin.observe() == batch.observe()).all()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("Taxi-v3", "Taxi-v4"),
        ("CartPol-v1", "CartPole-v1"),
        (f"{ENVS}:Camera", "images"),
        (f"{ENVS}:Coridor", "Corridor"),
    ],
)
def test_a_bad_environment_is_explained(name, words):
    with pytest.raises(InputError, match=words):
        simulator_of(name)
