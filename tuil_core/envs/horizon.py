"""Where nobody set a step limit, tuil's own may stop only episodes that would never end."""

import math
from contextlib import suppress

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.errors import WorkError
from tuil_core.base.policy import Policy
from tuil_core.base.randomness import global_states_kept
from tuil_core.envs.pool import Pool
from tuil_core.envs.rollout import Episodes
from tuil_core.envs.simulator import Simulator

ENDLESS = 100_000  # steps, after which an episode counts as never ending
_FOLLOWED, _FURTHER = 4, 10  # episodes that are played on, and by what factor the later ones are


def play_whole(pool: Pool, policy: Policy, seeds: Array, record: int = 0) -> Episodes:
    """`pool.play`, with the horizon raised for as long as it cuts off an episode that would have ended."""
    while True:
        simulator, played = pool.simulator, pool.play(policy, seeds, record)
        cut = seeds[played.capped & (played.lengths == simulator.horizon)]
        if not simulator.open_ended or not (length := _longer_episode(simulator, policy, cut)):
            return played
        simulator.set_horizon(min(2 * length, ENDLESS))
        pool.use(simulator)


@global_states_kept()
def _longer_episode(simulator: Simulator, policy: Policy, cut: Array) -> int:
    """The length of one of these episodes that ends by itself after the horizon, or 0."""
    limit, endless = ENDLESS, bool(len(cut)) and _loops(simulator, policy)
    for seed in cut[: 0 if endless else _FOLLOWED].tolist():
        policy.start(np.array([seed]))
        with suppress(WorkError):  # a state that runs away overflows in the end
            episode = simulator.reference.instance.play(policy.plain(simulator.schema), seed, limit)
            if episode.ended and len(episode) > simulator.horizon:
                return len(episode)
            if episode.ended:
                continue
        limit, endless = min(_FURTHER * simulator.horizon, ENDLESS), True
    if endless:
        simulator.note(
            f"Some episodes of {simulator.name} do not end by themselves, so tuil cuts them off. "
            "--max-steps sets that limit."
        )
    return 0


def _loops(simulator: Simulator, policy: Policy) -> bool:
    """Without chance or memory, an episode that is longer than there are states goes round for ever."""
    states = math.prod(feature.size or math.inf for feature in simulator.schema.features)
    return simulator.all_starts() is not None and not policy.random and simulator.horizon >= states
