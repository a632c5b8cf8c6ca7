"""A simulator for tasks that publish their transition table, as Gymnasium's toy-text ones do."""

from typing import Any

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.schema import Schema
from tuil_core.envs.simulator import Batch, Simulator, uniforms

_FIRST_DRAWS = 128


class Tabular(Simulator):
    """It draws the same random numbers as Gymnasium, so a seed gives the same whole episode."""

    def __init__(self, env: Any, schema: Schema) -> None:
        """`env.P[state][action]` lists (probability, next state, reward, terminated)."""
        super().__init__()
        self.action_count = len(schema.actions.values)
        rows = [env.P[state][action] for state in range(len(env.P)) for action in range(self.action_count)]
        self.branches = max(map(len, rows))
        table = np.array([row + [(0, *row[-1][1:])] * (self.branches - len(row)) for row in rows], dtype=np.float64)
        self.edges = table[:, :-1, 0].cumsum(axis=1).T.copy()
        self.next_state = table[..., 1].astype(np.intp).ravel()
        self.reward, self.terminated = table[..., 2].ravel(), table[..., 3].astype(bool).ravel()
        self.start_edges = np.cumsum(env.initial_state_distrib)
        self.columns = schema.encode(range(len(env.P))).T.copy()
        self.stochastic = self.branches > 1

    def start(self, seeds: Array) -> Batch:
        draws, rows = uniforms(seeds, _FIRST_DRAWS if self.stochastic else 1)
        states = np.searchsorted(self.start_edges, draws[:, 0], side="right") % len(self.start_edges)
        return _TableBatch(self, states[rows], seeds, draws.T, rows)

    def restore(self, saved: Array, seeds: Array) -> Batch:
        return _TableBatch(self, saved, seeds, np.zeros((1, 1)), np.zeros_like(seeds))

    def all_starts(self) -> Array | None:
        return None if self.stochastic else self.columns.T[np.diff(self.start_edges, prepend=0) > 0]

    def place(self, coordinates: Array, seeds: Array) -> Batch:
        digits = np.clip(np.rint(coordinates), 0, [feature.size - 1 for feature in self.schema.features])
        return self.restore(digits.astype(np.intp) @ [feature.stride for feature in self.schema.features], seeds)


class _TableBatch(Batch):
    def __init__(self, table: Tabular, states: Array, seeds: Array, draws: Array, rows: Array) -> None:
        self.table, self.states, self.seeds, self.draws, self.rows = table, states, seeds, draws, rows
        self.drawn = 0

    def _draw(self) -> Array:
        """Only the episodes that last get a longer run of random numbers."""
        self.drawn += 1
        if self.drawn == len(self.draws):
            draws, self.rows = uniforms(self.seeds, max(_FIRST_DRAWS, 4 * self.drawn))
            self.draws = draws.T
        return np.asarray(self.draws[self.drawn][self.rows])

    def observe(self) -> Array:
        return self.table.columns.take(self.states, axis=1).T

    def step(self, actions: Array) -> tuple[Array, Array, None]:
        table = self.table
        pairs = self.states * table.action_count + actions
        outcomes = pairs * table.branches
        if table.stochastic:
            draws = self._draw()
            for edges in table.edges:
                outcomes += edges.take(pairs) <= draws
        self.states = table.next_state.take(outcomes)
        return table.reward.take(outcomes), table.terminated.take(outcomes), None

    def keep(self, rows: Array) -> None:
        self.states, self.seeds, self.rows = self.states.take(rows), self.seeds.take(rows), self.rows.take(rows)

    def save(self, rows: Array) -> Array:
        return self.states.take(rows)
