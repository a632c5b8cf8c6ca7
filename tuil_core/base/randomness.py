"""The random generators that a user's code draws from, which a reset's seed may not reach."""

import random
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from tuil_core.base.reach import reachable


def global_generators() -> dict[str, Any]:
    found = {"np.random": np.random.random.__self__, "random": random.random.__self__}  # type: ignore[attr-defined]
    torch = getattr(sys.modules.get("torch"), "default_generator", None)
    return found | ({"torch": torch} if torch else {})


def own_generators(*roots: Any) -> list[Any]:
    """The generators within reach of these objects, less the global ones."""
    kinds, shared = (np.random.Generator, np.random.RandomState, random.Random), global_generators().values()
    found = (item for item in reachable(*roots) if isinstance(item, kinds))
    return [item for item in found if item not in shared and not isinstance(item, random.SystemRandom)]


def reseed(own: Sequence[Any], *keys: int) -> None:
    """Give these generators, and the global ones, each a stream of its own that the keys fix."""
    for index, generator in enumerate((*own, *global_generators().values())):
        seed = hash((*keys, index)) % 2**32
        if isinstance(generator, np.random.Generator):
            generator.bit_generator.state = type(generator.bit_generator)(seed).state
        else:
            (generator.manual_seed if hasattr(generator, "manual_seed") else generator.seed)(seed)


def state_of(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    if isinstance(generator, np.random.RandomState):
        return generator.get_state(legacy=False)
    return generator.getstate() if isinstance(generator, random.Random) else generator.get_state()


def set_state(generator: Any, state: Any) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    else:
        (generator.setstate if isinstance(generator, random.Random) else generator.set_state)(state)


def positions(generators: Iterable[Any]) -> list[Any]:
    """Values that are equal only if nothing was drawn in between."""
    return [_comparable(state_of(generator)) for generator in generators]


def _comparable(state: Any) -> Any:
    if isinstance(state, dict):
        return list(map(_comparable, state.values()))
    return state.tolist() if hasattr(state, "tolist") else state


@contextmanager
def global_states_kept() -> Iterator[None]:
    """Leaves the caller's own stream of random numbers where it was."""
    kept = [(generator, state_of(generator)) for generator in global_generators().values()]
    try:
        yield
    finally:
        for generator, state in kept:
            set_state(generator, state)
