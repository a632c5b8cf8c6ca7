"""What every expert offers, and the checks on what it answers."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from tuil_core.base.actions import ActionSpace
from tuil_core.base.arrays import Array
from tuil_core.base.errors import TuilError, WorkError, describe
from tuil_core.base.policy import Policy, Step

_ROWS_AT_ONCE = 512  # fixed, since the last bits of a matrix product change with its size


class Expert(Policy):
    """A policy over rows of float32 features."""

    name: str
    digest = ""  # a hash of its content; empty for a Python object
    actions: ActionSpace
    has_values = False
    cheap = False  # a table look-up, which can be asked freely
    always_legal = False  # tuil itself picks its actions from among the legal ones

    @cached_property
    def usage(self) -> Array:
        """The states asked about so far."""
        return np.zeros((), dtype=np.int64)

    @abstractmethod
    def answer(self, observations: Array) -> tuple[Array, Array | None]:
        """An action for each row and, if it has them, values (rows, actions): Q, or log-probabilities."""

    def consult(self, observations: Array, steps: Array | int = 0) -> tuple[Array, Array | None]:
        """`answer`, checked. `steps` says when each observation was seen, for the message if it fails."""
        self.usage += len(observations)
        if self.cheap:
            return self.answer(observations)
        if len(observations) <= _ROWS_AT_ONCE:
            return self._checked(observations, steps)
        steps = np.broadcast_to(steps, len(observations))
        parts = [slice(first, first + _ROWS_AT_ONCE) for first in range(0, len(observations), _ROWS_AT_ONCE)]
        actions, values = zip(*(self._checked(observations[part], steps[part]) for part in parts), strict=True)
        return np.concatenate(actions), np.concatenate(values) if self.has_values else None

    def act(self, observations: Array) -> Array:
        return self.consult(observations)[0]

    def choose(self, step: Step) -> Array:
        return self.consult(step.observations, step.number)[0]

    def _checked(self, observations: Array, steps: Array | int) -> tuple[Array, Array | None]:
        def fault(row: int, what: str) -> WorkError:
            step = np.broadcast_to(steps, len(observations))[row]
            state = np.array2string(observations[row], precision=4, threshold=12, separator=", ")
            return WorkError(f"The expert {self.name} {what} at step {step}, in the state {state}.")

        try:
            actions, values = self.answer(observations)
        except TuilError:
            raise
        except Exception as error:
            raise fault(self._first_failure(observations), f"raised {describe(error)}") from error
        if values is not None and not np.isfinite(values).all():
            raise fault(int(np.isfinite(values).all(axis=1).argmin()), "returned NaN or infinite action values")
        if self.always_legal:
            return actions, values
        shape = (len(observations), self.actions.width)
        if actions.dtype.kind not in "biuf" or actions.size != shape[0] * shape[1]:
            raise fault(0, f"returned {actions.tolist()[0]!r:.60}, which is not an action of this environment,")
        rows = actions.reshape(shape)
        if not (legal := self.actions.permits(rows)).all():
            row = int(legal.all(axis=1).argmin())
            raise fault(row, f"returned the illegal action {rows[row].squeeze().tolist()}")
        return self.actions.batch(self.actions.clip(rows)), values

    def _first_failure(self, observations: Array) -> int:
        for row in range(len(observations)):
            try:
                self.answer(observations[row : row + 1])
            except Exception:
                return row
        return 0
