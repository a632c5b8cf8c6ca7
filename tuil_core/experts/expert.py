"""What every expert offers, and the checks on what it answers."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from tuil_core.base.actions import ActionSpace
from tuil_core.base.arrays import Array, chunks
from tuil_core.base.errors import InputError, TuilError, WorkError, describe
from tuil_core.base.policy import Policy, Step
from tuil_core.base.randomness import global_states_kept
from tuil_core.base.schema import Schema
from tuil_core.envs.rollout import Trace
from tuil_core.envs.simulator import Simulator

Answers = tuple[Array, Array | None]  # an action for each row, and maybe values (rows, actions)
Raw = Sequence[Any] | Array | None  # the environment's own observations, where they are at hand
AS_TRAINED = "Give the environment as it was in training, with its wrappers."
_ROWS_AT_ONCE = 512  # fixed, since the last bits of a matrix product change with its size


class Expert(Policy):
    """A policy that is given the environment's own observations wherever float32 features would change them."""

    schema: Schema
    actions: ActionSpace
    name: str
    takes_raw: bool
    notes: list[str]  # what the user should know about how it is played
    digest = ""  # a hash of its content; empty for a Python object
    has_values = False
    cheap = False  # a table look-up, which can be asked freely
    always_legal = False  # tuil itself picks its actions from among the legal ones
    may_overshoot = False  # the environment is known to clip an action that is out of range

    def __init__(self, name: str, simulator: Simulator) -> None:
        self.name, self.schema, self.actions = name, simulator.schema, simulator.schema.actions
        self.space, self.takes_raw = simulator.observation_space, not simulator.rebuilds
        self.notes = []

    @cached_property
    def usage(self) -> Array:
        """The states asked about so far."""
        return np.zeros((), dtype=np.int64)

    @abstractmethod
    def answer(self, observations: Array) -> Answers:
        """For rows of features. The values are Q, or log-probabilities."""

    def answer_raw(self, raw: Sequence[Any] | Array) -> Answers:
        return self.answer(self.schema.encode(list(raw), np.float64))

    def true_values(self, values: Array) -> Array:
        """Values as they are shown, where those for learning differ."""
        return values

    def check_bounds(self, low: Any, high: Any) -> None:
        """Refuse an expert that was trained with another range of actions."""
        theirs, ours = (np.ravel(low), np.ravel(high)), (self.actions.low, self.actions.high)
        if np.shape(theirs) != np.shape(ours) or not np.allclose(theirs, ours, 1e-3, 1e-6):
            then, now = (" to ".join(map(_listed, ends)) for ends in (theirs, ours))
            message = f"{self.name} was trained with action bounds of {then}, and the environment has {now}."
            raise InputError(message, AS_TRAINED, "expert")

    def consult(self, observations: Array, steps: Array | int = 0, raw: Raw = None, *, acting: bool = False) -> Answers:
        """Its answers, checked. `steps` says when each observation was seen, for the message if it fails."""
        self.usage += len(observations)
        raw = raw if self.takes_raw else None
        if self.cheap:
            return self.answer(observations) if raw is None else self.answer_raw(raw)
        if len(observations) <= _ROWS_AT_ONCE:
            return self._checked(observations, steps, raw, acting)
        steps, parts = np.broadcast_to(steps, len(observations)), chunks(len(observations), _ROWS_AT_ONCE)
        answers = (self._checked(observations[p], steps[p], None if raw is None else raw[p], acting) for p in parts)
        actions, values = zip(*answers, strict=True)
        return np.concatenate(actions), np.concatenate(values) if self.has_values else None

    @global_states_kept()
    def label(self, steps: Trace) -> Answers:
        """What it would do at each of these steps."""
        if self.in_order:
            assert steps.advice is not None, "the expert did not follow these episodes"
            return steps.advice, None
        self.start(steps.step)
        return self.consult(steps.observations, steps.step, steps.raw)

    def act(self, observations: Array) -> Array:
        return self.consult(observations)[0]

    def advise(self, step: Step) -> Array:
        return self.consult(step.observations, step.number, step.raw)[0] if step.advice is None else step.advice

    def choose(self, step: Step) -> Array:
        return self.consult(step.observations, step.number, step.raw, acting=True)[0]

    def _checked(self, observations: Array, steps: Array | int, raw: Raw, acting: bool) -> Answers:
        """Advice that is out of range is clipped, as a tree's action would be. An action that is played may not be."""

        def ask(rows: slice) -> Answers:
            return self.answer(observations[rows]) if raw is None else self.answer_raw(raw[rows])

        def fault(row: int, what: str) -> str:
            step = np.broadcast_to(steps, len(observations))[row]
            state = np.array2string(observations[row], precision=4, threshold=12, separator=", ")
            return f"The expert {self.name} {what} at step {step}, in the state {state}."

        try:
            actions, values = ask(slice(None))
        except TuilError:
            raise
        except Exception as error:
            raise WorkError(fault(_first_failure(ask, len(observations)), f"raised {describe(error)}")) from error
        if values is not None and not np.isfinite(values).all():
            row = int(np.isfinite(values).all(axis=1).argmin())
            raise WorkError(fault(row, "returned NaN or infinite action values"))
        if self.always_legal:
            return actions, values
        shape = (len(observations), self.actions.width)
        if actions.dtype.kind not in "biuf" or actions.size != shape[0] * shape[1]:
            what = f"returned {actions.tolist()[0]!r:.60}, which is not an action of this environment,"
            raise WorkError(fault(0, what))
        rows = actions.reshape(shape)
        if not (legal := self.actions.permits(rows)).all():
            if not (self.actions.continuous and (finite := np.isfinite(rows)).all()):
                row = int((finite if self.actions.continuous else legal).all(axis=1).argmin())
                raise WorkError(fault(row, f"returned the illegal action {rows[row].squeeze().tolist()}"))
            if acting and not self.may_overshoot:
                row = int(legal.all(axis=1).argmin())
                what = f"returned {rows[row].squeeze().tolist()}, which is outside the action's range,"
                raise InputError(fault(row, what), "Clip it to the range, or widen the action_space.", "expert")
        return self.actions.batch(self.actions.clip(rows)), values


def _first_failure(ask: Any, count: int) -> int:
    for row in range(count):
        try:
            ask(slice(row, row + 1))
        except Exception:
            return row
    return 0


def _listed(numbers: Any) -> str:
    return ", ".join(f"{number:g}" for number in (numbers[:1] if len(set(numbers)) == 1 else numbers))
