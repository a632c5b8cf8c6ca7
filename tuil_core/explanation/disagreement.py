"""What a tree's disagreements with the expert cost, measured by rollouts.

An expert's values are not used: log-probabilities are not in units of return, and a learnt Q gap is never zero.
"""

from dataclasses import dataclass

import numpy as np

from tuil_core.base.arrays import Array, chunks
from tuil_core.base.policy import Step
from tuil_core.base.seeds import held_out_seeds
from tuil_core.envs.pool import Pool
from tuil_core.envs.rollout import Episodes, Trace, play
from tuil_core.experts.expert import Expert
from tuil_core.explanation.switching import Switched
from tuil_core.tree import Tree

_STEPS, _BATCHED_STEPS = 60_000, 120_000
_EPISODES, _STATES, _FEWEST_PAIRS = 100, 3_000, 2
_NEGLIGIBLE = 0.001  # of all the reward, plus or minus, in an episode


def costly_share(pool: Pool, expert: Expert, tree: Tree, seed: int, effort: float = 1.0) -> float | None:
    """The share of the tree's own states in which it disagrees with the expert, and that loses return.

    Each sampled disagreement is played twice from its episode's seed: the expert takes over either at that step, or
    just after the tree's action. Luck and chaos make the tree's action win as often as lose, so the estimate is the
    share that lose less the share that win. It lies between 0 and the share of plain disagreements.

    It is None where a seed does not repeat an episode. `effort` multiplies the steps, of which a real environment
    takes about 60,000. `seed` is the run's, whose test episodes are used.
    """
    simulator, rng = pool.simulator, np.random.default_rng(seed)
    if not simulator.repeats:
        return None
    batched = simulator.batched and not expert.in_order
    budget, seeds = effort * (_BATCHED_STEPS if batched else _STEPS), held_out_seeds(seed, _EPISODES)
    parts: list[Episodes] = []
    for cut in chunks(len(seeds), 50 if batched else 2):
        parts.append(pool.play(tree, seeds[cut], record=len(seeds[cut])))
        if (spent := sum(len(part.steps) for part in parts)) > budget / 6:
            break
    played = Episodes.join(parts)
    steps = played.steps.take(rng.permutation(spent)[:_STATES])
    differs = ~tree.schema.actions.agree(steps.actions, expert.label(steps)[0])
    if not differs.any():
        return 0.0
    disputed = steps.take(differs)
    losses = _losses(pool, expert, tree, disputed, seeds, budget - spent)
    _, state = np.unique(disputed.observations[: len(losses)], axis=0, return_inverse=True)
    losses = (np.bincount(state, losses) / np.bincount(state))[state]  # a state that comes back averages its luck
    matters = np.abs(losses) > _NEGLIGIBLE * np.abs(played.steps.rewards).sum() / len(played.returns)
    return float(differs.mean() * max(0, np.mean(np.sign(losses) * matters)))


def _losses(pool: Pool, expert: Expert, tree: Tree, disputed: Trace, seeds: Array, budget: float) -> Array:
    """What the tree's action loses at the first of these steps, for as many as the budget pays for."""
    simulator = pool.simulator.reference if expert.in_order else pool.simulator

    def hand_over(part: tuple[Array, Array]) -> Episodes:
        return play(simulator, _Handover(tree, expert, part[1]), part[0])

    def pairs(steps: Trace) -> Episodes:
        starts, at = seeds[steps.episode].repeat(2), (steps.step[:, None] + [0, 1]).ravel()
        parts = [(starts[cut], at[cut]) for cut in chunks(len(at), simulator.width)]
        return Episodes.join(list(map(hand_over, parts)) if expert.in_order else pool.map(hand_over, parts))

    count = max(_FEWEST_PAIRS, int(budget / (2 * simulator.horizon)))  # as if every episode ran to the limit
    played = pairs(disputed.take(slice(count)))
    more = int((budget - played.lengths.sum()) / (2 * played.lengths.mean()))
    if more > count / 4 and len(disputed) > count:
        played = Episodes.join([played, pairs(disputed.take(slice(count, count + more)))])
    return np.asarray(played.returns[::2] - played.returns[1::2])


@dataclass
class _Handover(Switched):
    at: Array  # for each episode, the first step of `other`

    def switches(self, step: Step) -> Array:
        return np.asarray(self.at[step.episodes] <= step.number)
