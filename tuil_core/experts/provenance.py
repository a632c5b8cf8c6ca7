"""Decides from evidence whether a model was trained with VecNormalize, and which statistics are its own."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError
from tuil_core.base.policy import Policy, RandomPolicy
from tuil_core.base.seeds import training_seeds
from tuil_core.base.settings import NO_FILE
from tuil_core.envs.rollout import play
from tuil_core.envs.simulator import Simulator
from tuil_core.experts.vecnormalize import Parts, Statistics, checkpoint_name, statistics_near

_SAME_STEP, _ONE_UPDATE_ON = 1e-3, 0.05  # tolerances on a normalised observation


@dataclass(frozen=True)
class Provenance:
    """Where a model lies, the last observation that it saw in training, and one before any normalising.

    An on-policy model keeps `original` only under VecNormalize. An off-policy one always does: it is the same step's
    under VecNormalize, and otherwise the step before.
    """

    places: list[Path]
    seen: Parts = field(default_factory=dict)
    original: Parts = field(default_factory=dict)
    on_policy: bool = False

    @property
    def normalised(self) -> bool | None:
        """None where the observations leave it open."""
        if self.seen and all(np.array_equal(part, (self.seen | self.original)[key]) for key, part in self.seen.items()):
            return False
        return True if self.original and self.on_policy else None

    def owns(self, statistics: Statistics) -> bool:
        """Whether they were saved in the model's checkpoint, or reproduce its last observation."""
        checkpoint = statistics.path.name == checkpoint_name(self.places[0])
        if self.on_policy:
            return checkpoint or statistics.turns(statistics.last, self.seen, _SAME_STEP)
        return statistics.turns(self.original, self.seen, _ONE_UPDATE_ON if checkpoint else _SAME_STEP)


def choose_statistics(
    model: Policy, name: str, origin: Provenance, given: str | None, simulator: Simulator
) -> Statistics | None:
    """Those that the user gave, or that are shown to be the model's. `model` acts without any."""
    space = simulator.observation_space
    if given == NO_FILE or (not given and origin.normalised is False):
        return None
    nearby = [] if given else list(statistics_near(*origin.places))
    if found := Statistics.read(Path(given)) if given else next(filter(origin.owns, nearby), None):
        if not found.fits(space):
            message = f"{found.path} holds statistics for other observations than those of {simulator.name}."
            raise InputError(message, "Give the file that was saved with this expert.", "vecnormalize")
        return found if found.moments else None
    others = [statistics.path.name for statistics in nearby if statistics.moments and statistics.fits(space)]
    if origin.normalised:
        verdict = "was"
    elif origin.seen:
        verdict = "" if _is_a_real_step(origin, simulator, model) else "seems to have been"
    else:
        verdict = "may have been" * bool(others)
    if not verdict or (all(feature.integer for feature in simulator.schema.features) and not space.shape):
        return None
    missing = f"nothing shows that {others[0]} is its own" if others else "those statistics are missing"
    hint = f"Pass --vecnormalize FILE, or --vecnormalize {NO_FILE} if its observations need no normalising."
    raise InputError(f"{name} {verdict} trained with VecNormalize, and {missing}.", hint, "vecnormalize")


def _is_a_real_step(origin: Provenance, simulator: Simulator, model: Policy) -> bool:
    """Whether the environment could give the last observation: a step after the original, or at a reset."""
    schema, rng = simulator.schema, np.random.default_rng(0)
    try:
        seen, before = (schema.encode(parts.get(None, parts)) for parts in (origin.seen, origin.original))
    except (ValueError, LookupError):  # an image, which is stored with its channels first
        return True
    if schema.fitted_to(np.vstack([before, seen])) != schema.fitted_to(before):
        return False
    states, moves, starts = [before], [np.zeros_like(before)], list[Array]()
    for policy, episodes, limit in ((RandomPolicy(schema.actions), 100, 2), (model, 10, min(300, simulator.horizon))):
        steps = play(simulator, policy, training_seeds(rng, episodes), episodes, limit).steps.by_episode()
        states.append(steps.observations)
        moves.append(np.abs(np.diff(steps.observations, axis=0))[steps.step[1:] > 0])
        starts.append(steps.observations[steps.step == 0])
        follows = (np.abs(seen - before) <= 3 * np.vstack(moves).max(axis=0)).all(axis=1)
        if ((follows & _about_within(seen, np.vstack(states))) | _about_within(seen, np.vstack(starts))).all():
            return True
    return False


def _about_within(rows: Array, states: Array) -> Array:
    margin = 0.25 * np.ptp(states, axis=0) + 1e-6
    return np.asarray(((states.min(axis=0) - margin <= rows) & (rows <= states.max(axis=0) + margin)).all(axis=1))
