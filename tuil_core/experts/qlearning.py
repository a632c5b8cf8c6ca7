"""The built-in expert: Q-learning (Watkins, 1989) over a discretised state, trained once and then cached."""

import hashlib
import itertools
import math
from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from tuil_core.base.actions import ActionSpace
from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError
from tuil_core.base.policy import Policy, Step
from tuil_core.base.progress import Progress
from tuil_core.base.schema import Schema
from tuil_core.base.seeds import training_seeds
from tuil_core.base.settings import GENERAL_EXPERT
from tuil_core.envs.rollout import Episodes, play
from tuil_core.envs.simulator import STEP_CAP, Simulator
from tuil_core.experts import cache
from tuil_core.experts.expert import Expert
from tuil_core.experts.tiles import Tiles

SEED = 2022  # its own, so that runs with different seeds share one expert
MOST_COORDINATES = 6
_MOST_STATES = 200_000
_MOST_CELLS = 250_000  # in one tiling
_MEMORY, _MINIBATCH, _DISCOUNT = 400_000, 2_048, 0.99
_TILES = ("low", "high", "bins", "shifts")
_BRING_ONE = "Bring a trained one with --expert: a Stable-Baselines3 zip, an ONNX file or file.py:name."


@dataclass(frozen=True)
class Recipe:
    bins: tuple[int, ...] = (4, 6, 8, 10, 12, 16, 20, 24)  # a tiling for each
    rounds: int = 40
    steps: int = 30_000  # played in each round
    updates: int = 300  # minibatches in each round
    rate: float = 0.5
    explore: float = 0.1
    hold: int = 1  # steps for which an exploring action is held
    advantage: float = 0.8  # widens the gap between the best action and the others (Baird, 1999)
    slip: float = 0.0  # plans as if this share of actions were random, which keeps it away from edges
    wander: bool = False  # acts at random wherever it has learnt nothing, so that it finds a distant reward
    zoom: float = 1.0  # the middle share of each range that is tiled; an angle is always tiled whole


_TABLE = Recipe(updates=150, explore=0.3, advantage=0.0, wander=True)
_CONTINUOUS = Recipe(explore=0.3, hold=12)
RECIPES = {
    "cart_pole": Recipe(bins=(4, 6, 8, 10, 12, 14, 16, 18), updates=150, explore=0.4, advantage=0.0, slip=0.4),
    "mountain_car": Recipe(bins=(8, 12, 16, 20, 24, 28, 32, 36), updates=400),
    "acrobot": Recipe(bins=(4, 5, 6, 7, 8, 9, 10, 12), rate=0.25, advantage=0.9, zoom=0.45),
}


class QExpert(Expert):
    """Continuous actions are chosen from the ends and the middle of each range."""

    name, cheap, takes_raw = "qlearning", True, False

    def __init__(self, schema: Schema, tiles: Tiles, weights: Array | None = None) -> None:
        self.schema, self.tiles, self.actions, self.notes = schema, tiles, schema.actions, []
        self.choices, self.has_values = _choices(schema.actions), not schema.actions.continuous
        shape = (tiles.size, len(self.choices))
        self.weights = np.zeros(shape, dtype=np.float32) if weights is None else weights.reshape(shape)

    def cells(self, observations: Array) -> Array:
        return self.tiles.cells(self.schema.to_coordinates(observations))

    def values(self, cells: Array) -> Array:
        return np.asarray(np.add.reduce(self.weights.take(cells, axis=0)))

    def answer(self, observations: Array) -> tuple[Array, Array | None]:
        values = self.values(self.cells(observations))
        return self.choices.take(values.argmax(axis=1), axis=0), values if self.has_values else None


def load_qlearning(simulator: Simulator, name: str) -> Generator[Progress, None, QExpert]:
    """The cached expert for this environment, or a new one."""
    horizon, simulator.horizon = simulator.horizon, STEP_CAP if simulator.open_ended else simulator.horizon
    path = cache.entry_path(simulator, (SEED, recipe := recipe_for(simulator, tuned=name != GENERAL_EXPERT)))
    if not (expert := _cached(cache.read_entry(path), simulator)):
        expert = yield from learn(simulator, recipe)
        tiles = {part: getattr(expert.tiles, part) for part in _TILES}
        cache.write_entry(path, tiles | {"weights": expert.weights, "behaviour": cache.behaviour(simulator, expert)})
    simulator.horizon, expert.name = horizon, name
    expert.digest = hashlib.sha256(expert.weights[:: 1 + expert.tiles.size // 10_000].tobytes()).hexdigest()
    return expert


def _cached(arrays: dict[str, Array] | None, simulator: Simulator) -> QExpert | None:
    """The expert in a cache entry, if it still plays the episodes that it played when it was saved."""
    with suppress(KeyError, ValueError, TypeError, IndexError):
        if arrays:
            expert = QExpert(simulator.schema, Tiles(*(arrays[name] for name in _TILES)), arrays["weights"])
            return expert if np.array_equal(cache.behaviour(simulator, expert), arrays["behaviour"]) else None
    return None


def recipe_for(simulator: Simulator, *, tuned: bool) -> Recipe:
    """The `tuned` recipes of the classic tasks give experts that are easy to copy, which flatters BC."""
    schema = simulator.schema
    if schema.actions.continuous:
        if len(schema.actions.names) > 2 or not np.isfinite([schema.actions.low, schema.actions.high]).all():
            raise InputError(f"The actions of {simulator.name} are too many for Q-learning.", _BRING_ONE, "expert")
        recipe = _CONTINUOUS
    else:
        recipe = _TABLE if _is_table(schema) else RECIPES.get(schema.scene, Recipe()) if tuned else Recipe()
    if not _is_table(schema) and len(schema.coordinates) > MOST_COORDINATES:
        size = f"it has {len(schema.coordinates)} numbers, and the limit is {MOST_COORDINATES}"
        raise InputError(f"The state of {simulator.name} is too large for Q-learning: {size}.", _BRING_ONE, "expert")
    return recipe if simulator.batched else replace(recipe, steps=recipe.steps // 4)


def learn(simulator: Simulator, recipe: Recipe) -> Generator[Progress, None, QExpert]:
    """Play, replay, and keep the checkpoint with the best return."""
    rng, simulator = np.random.default_rng(SEED), simulator.approximate()
    trial_seeds = training_seeds(rng, 300 if simulator.batched else 30)
    expert = QExpert(simulator.schema, _tiles(simulator, recipe, rng))
    memory: list[Array] = []
    best, episodes = (-math.inf, expert.weights), 16
    for done in range(recipe.rounds):
        yield Progress("Training the Q-learning expert, once", done / recipe.rounds)
        explorer = _Explorer(expert, recipe, episodes, simulator.horizon, rng)
        played = play(simulator, explorer, training_seeds(rng, episodes), episodes)
        episodes = int(np.clip(recipe.steps / played.lengths.mean(), 4, 4_000 if simulator.batched else 1_500))
        fresh = _transitions(expert, played, explorer.intended)
        memory = [np.concatenate(pair)[-_MEMORY:] for pair in zip(memory, fresh, strict=True)] if memory else fresh
        _replay(expert, memory, recipe, recipe.rate * (1 - 0.8 * done / recipe.rounds), rng)
        if done >= recipe.rounds // 2 and done % 2:
            score = play(simulator, expert, trial_seeds).returns.mean()
            best = (score, expert.weights.copy()) if score >= best[0] else best
    return QExpert(simulator.schema, expert.tiles, best[1])


class _Explorer(Policy):
    """An ε-greedy policy for some episodes, which notes in `intended` the choice that it made at each step."""

    def __init__(self, expert: QExpert, recipe: Recipe, episodes: int, horizon: int, rng: np.random.Generator) -> None:
        self.expert, self.recipe, self.rng, self.started = expert, recipe, rng, 0
        self.intended, shape = np.zeros((episodes, horizon), dtype=np.int16), (episodes, 1 + horizon // recipe.hold)
        self.exploring = np.where(rng.random(shape) < recipe.explore, rng.integers(len(expert.choices), size=shape), -1)

    def start(self, seeds: Array) -> None:
        self.first, self.started = self.started, self.started + len(seeds)

    def choose(self, step: Step) -> Array:
        expert, episodes = self.expert, self.first + step.episodes
        random = self.exploring[episodes, step.number // self.recipe.hold]
        values = expert.values(expert.cells(step.observations))
        if self.recipe.wander:
            random = np.where(values.any(axis=1), random, self.rng.integers(len(expert.choices), size=len(random)))
        self.intended[episodes, step.number] = chosen = np.where(random < 0, values.argmax(axis=1), random)
        return np.asarray(expert.choices.take(chosen, axis=0))


@dataclass
class _RandomChoice(Policy):
    choices: Array
    rng: np.random.Generator

    def choose(self, step: Step) -> Array:
        return np.asarray(self.choices[self.rng.integers(len(self.choices), size=len(step.episodes))])


def _transitions(expert: QExpert, played: Episodes, intended: Array) -> list[Array]:
    """Cells, choice, reward, next cells and discount. An episode that was only cut off keeps its future."""
    steps = played.steps.by_episode()
    cells = np.ascontiguousarray(expert.cells(steps.observations).T, dtype=np.int32)
    after, discounts = np.roll(cells, -1, axis=0), np.full(len(steps), _DISCOUNT, dtype=np.float32)
    lasts = played.lengths.cumsum() - 1
    after[lasts], discounts[lasts] = expert.cells(played.last_observations).T, _DISCOUNT * played.capped
    return [cells, intended[steps.episode, steps.step], steps.rewards.astype(np.float32), after, discounts]


def _replay(expert: QExpert, memory: list[Array], recipe: Recipe, rate: float, rng: np.random.Generator) -> None:
    """Minibatch updates. A cell's step shrinks with how often a minibatch holds it, so that crowds do not overshoot."""
    flat, count, rows = expert.weights.reshape(-1), len(expert.choices), np.arange(_MINIBATCH)
    some = slice(None, None, 1 + len(memory[0]) // 50_000)
    pairs = memory[0][some] * count + memory[1][some, None]
    crowding = np.bincount(pairs.ravel(), minlength=len(flat)).astype(np.float32) * (_MINIBATCH / len(pairs))
    step_sizes = np.float32(rate / pairs.shape[1]) / (1 + crowding)
    for picked in rng.integers(len(memory[0]), size=(recipe.updates, _MINIBATCH)):
        cells, choices, rewards, after, discounts = (column.take(picked, axis=0) for column in memory)
        here, there = (np.ascontiguousarray(expert.values(part.T).T) for part in (cells, after))
        taken = here[choices, rows]
        future = (1 - recipe.slip) * there.max(axis=0) + recipe.slip * there.mean(axis=0)
        errors = rewards + discounts * future - recipe.advantage * (here.max(axis=0) - taken) - taken
        indices = (cells * count + choices[:, None]).astype(np.intp)
        np.add.at(flat, indices.ravel(), (step_sizes.take(indices) * errors[:, None]).ravel())


def _is_table(schema: Schema) -> bool:
    sizes = (feature.high - feature.low + 1 if feature.integer else math.inf for feature in schema.features)
    return math.prod(sizes) <= _MOST_STATES


def _choices(actions: ActionSpace) -> Array:
    if not actions.continuous:
        return actions.choices
    return actions.batch(list(itertools.product(*np.linspace(actions.low, actions.high, 3).T)))


def _random_play(simulator: Simulator, episodes: int, rng: np.random.Generator, limit: int = 0) -> Episodes:
    policy = _RandomChoice(_choices(simulator.schema.actions), rng)
    return play(simulator, policy, training_seeds(rng, episodes), episodes, limit)


def _tiles(simulator: Simulator, recipe: Recipe, rng: np.random.Generator) -> Tiles:
    """One exact cell for each state of a table. Otherwise tilings over the bounds, or over what random play sees."""
    schema = simulator.schema
    low, high = np.array([(feature.low, feature.high) for feature in schema.coordinates], dtype=np.float64).T
    if _is_table(schema):
        return Tiles(low, high, (high - low).astype(np.int64)[None], np.full((1, len(low)), 0.5))
    seen = schema.to_coordinates(_random_play(simulator, 200 if simulator.batched else 30, rng).steps.observations)
    low, high = np.where(np.isfinite(low), low, seen.min(axis=0)), np.where(np.isfinite(high), high, seen.max(axis=0))
    trim = (high - low) * (1 - recipe.zoom) / 2 * (np.arange(len(low)) >= len(schema.angles))
    low, high = low + trim, high - trim
    bins = np.minimum(recipe.bins, int(_MOST_CELLS ** (1 / len(low))) - 1)[:, None].repeat(len(low), axis=1)
    return Tiles(low, high, bins, 0.999 * rng.random(bins.shape))
