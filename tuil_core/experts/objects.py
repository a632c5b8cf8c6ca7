"""Experts that are Python objects."""

import copy
import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError, WorkError, describe
from tuil_core.base.randomness import own_generators, reseed
from tuil_core.base.schema import Schema
from tuil_core.envs.simulator import Simulator
from tuil_core.envs.spaces import raw_observations
from tuil_core.experts.expert import Answers, Expert

MASKS = "tuil cannot give it its action masks yet, and without them it is another agent."


class Function(Expert):
    """One raw observation in, one action out."""

    def __init__(self, name: str, policy: Any, simulator: Simulator) -> None:
        super().__init__(name, simulator)
        self.policy, self.takes_raw = policy, True
        self.known: tuple[list[Any], Array] | None = None  # some observations, and its actions there

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "generators"}

    @cached_property
    def generators(self) -> list[Any]:
        return own_generators(self.policy)

    @cached_property
    def resets(self) -> bool:
        """Whether it has a `reset()`, which is then called before each episode."""
        with suppress(TypeError, ValueError):
            inspect.signature(self._reset).bind()
            return True
        return False

    @property
    def _reset(self) -> Any:
        return getattr(getattr(self.policy, "__self__", self.policy), "reset", None)

    def start(self, seeds: Array) -> None:
        if self.random:
            reseed(self.generators, *seeds[:1_000].tolist(), len(seeds))
        if self.in_order and self.resets:
            try:
                self._reset()
            except Exception as error:
                raise WorkError(f"The expert {self.name} raised {describe(error)} in its reset.") from error

    def call(self, observation: Any) -> Any:
        return self.policy(observation)

    def plain(self, schema: Schema) -> Callable[[Any], Any]:
        shape = (self.actions.width,) * self.actions.continuous
        return lambda observation: np.array(self.call(observation)).reshape(shape)

    def answer(self, observations: Array) -> Answers:
        return self.answer_raw(raw_observations(self.space, self.schema, observations))

    def answer_raw(self, raw: Sequence[Any] | Array) -> Answers:
        """Each action is copied at once, since the expert may write the next one in the same array."""
        actions = [action if isinstance(action, int) else np.array(action).squeeze() for action in map(self.call, raw)]
        return np.array(actions), None

    def repeats(self, observations: list[Any], actions: Array) -> bool:
        given = self.answer_raw(copy.deepcopy(observations))[0]
        return given.size == actions.size and np.allclose(given.reshape(actions.shape), actions, 1e-4, 1e-5)

    def works_here(self) -> bool:
        return self.known is None or self.repeats(*self.known)


class Predictor(Function):
    """An object with Stable-Baselines3's `predict`. It gets whole batches only once they are shown to agree."""

    def __init__(self, name: str, policy: Any, simulator: Simulator, normalise: Callable[[Any], Any] | None) -> None:
        super().__init__(name, policy, simulator)
        parameters = inspect.signature(policy.predict).parameters
        if "action_masks" in parameters:
            raise InputError(f"The expert {name} is maskable. {MASKS}", field="expert")
        if self.actions.continuous and isinstance(trained := getattr(policy, "action_space", None), spaces.Box):
            self.check_bounds(trained.low, trained.high)
        takes_any = any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters.values())
        self.options = {"deterministic": True} if takes_any or "deterministic" in parameters else {}
        self.normalise, self.state, self.batches, self.needs_batch = normalise, None, False, False
        self.recurrent = "state" in parameters

    def start(self, seeds: Array) -> None:
        super().start(seeds)
        self.state = None

    def _predict(self, given: Any) -> Any:
        memory: dict[str, Any] = {"state": self.state} if self.state is not None else {}
        result = self.policy.predict(self.normalise(given) if self.normalise else given, **memory, **self.options)
        if not (isinstance(result, tuple) and len(result) == 2):
            return result
        self.state = result[1] if self.recurrent else None
        return result[0]

    def call(self, observation: Any) -> Any:
        return self._predict(_stacked([observation]) if self.needs_batch else observation)

    def answer_raw(self, raw: Sequence[Any] | Array) -> Answers:
        return (np.asarray(self._predict(_stacked(raw))), None) if self.batches else super().answer_raw(raw)


def _stacked(raw: Sequence[Any] | Array) -> Any:
    rows = list(raw)
    return (
        {key: np.array([row[key] for row in rows]) for key in rows[0]} if isinstance(rows[0], dict) else np.array(rows)
    )
