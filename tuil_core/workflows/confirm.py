"""Confirms a tree's episodes in the user's own loop, through the `act` of its Python export."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.errors import WorkError
from tuil_core.base.policy import Policy, Step
from tuil_core.base.randomness import global_states_kept
from tuil_core.base.schema import Schema
from tuil_core.envs.horizon import play_whole
from tuil_core.envs.pool import Pool
from tuil_core.envs.rollout import Episodes
from tuil_core.envs.simulator import Simulator
from tuil_core.envs.trial import drifts_from
from tuil_core.export import Export
from tuil_core.tree import Tree

# The episodes and steps that are confirmed, by whether the simulator is one of tuil's own, which its tests cover.
_EFFORT = {True: (1, 5, 80), False: (4, 25, 2_000)}  # fewest episodes, most episodes, enough steps


@dataclass(frozen=True)
class _Exported(Policy):
    """A tree that a plain loop calls through its export."""

    tree: Tree

    def choose(self, step: Step) -> Array:
        return self.tree.choose(step)

    def plain(self, schema: Schema) -> Callable[[Any], Any]:
        module: dict[str, Any] = {}
        exec(Export(Tree(schema, self.tree.nodes)).render("python"), module)
        act: Callable[[Any], Any] = module["act"]
        return act


def play_confirmed(pool: Pool, policy: Policy, seeds: Array, record: int = 0) -> Episodes:
    """Whole episodes. If the plain loop does not repeat a sample of them, the pool goes over to that loop for good."""
    policy = _Exported(policy) if isinstance(policy, Tree) else policy
    played = play_whole(pool, policy, seeds, record)
    if _confirmed(simulator := pool.simulator, policy, seeds, played):
        return played
    pool.use(simulator.reference)
    simulator.note(
        f"A plain loop over {simulator.name} did not repeat the episodes of tuil's faster way of playing it, "
        "so these figures come from the plain loop."
    )
    return play_whole(pool, policy, seeds, record)


@global_states_kept()
def _confirmed(simulator: Simulator, policy: Policy, seeds: Array, played: Episodes) -> bool:
    """The worst and the longest episode go first, and then others from all over the batch."""
    fewest, most, enough = _EFFORT[simulator.batched]
    spread = np.linspace(len(seeds) - 1, 0, most).astype(int).tolist()
    extremes = [] if simulator.batched else [int(played.returns.argmin()), int(played.lengths.argmax())]
    act, steps = policy.plain(simulator.schema), 0
    for number, index in enumerate(dict.fromkeys(extremes + spread)):
        if number >= fewest and steps >= enough:
            break
        plain = simulator.reference.instance.play(act, int(seeds[index]), simulator.horizon, keep=True)
        states, actions = (
            simulator.schema.encode(plain.observations[:-1]),
            simulator.schema.actions.batch(plain.actions),
        )
        if not np.array_equal(policy.choose(Step(states, np.arange(len(states)), 0)), actions):
            raise WorkError("The Python export of the tree does not act as the tree does.")
        if simulator is simulator.reference:
            break
        same = len(plain) == played.lengths[index] and math.isclose(
            plain.total, played.returns[index], rel_tol=1e-3, abs_tol=1e-9
        )
        if not (same or (simulator.batched and drifts_from(simulator, plain.seed, states, actions))):
            return False
        steps += len(plain)
    return True
