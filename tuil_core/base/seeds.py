"""Reset seeds. Training, validation and test episodes come from separate ranges."""

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError

# tuil never resets with a seed from 2**30 up unless it is told to.
_VALIDATION, _TEST, _END = 2**29, 2**29 + 2**28, 2**30
_SPACING = 2_000_003  # between the episodes of one run's seed and the next


class Seeds:
    """A run's randomness."""

    def __init__(self, seed: int, validation_episodes: int, test_episodes: int) -> None:
        self.seed, self.rng = seed, np.random.default_rng(seed)
        self.validation, self.test = validation_seeds(seed, validation_episodes), held_out_seeds(seed, test_episodes)


def training_seeds(rng: np.random.Generator, count: int) -> Array:
    return rng.integers(_VALIDATION, size=count)


def in_training(seeds: Array) -> Array:
    return seeds < _VALIDATION


def validation_seeds(run_seed: int, count: int, skip: int = 0) -> Array:
    """The episodes behind every choice, by the program or by a person."""
    return _VALIDATION + (run_seed * _SPACING + skip + np.arange(count)) % (_TEST - _VALIDATION)


def held_out_seeds(run_seed: int, count: int) -> Array:
    """The test episodes, which neither training nor selection sees."""
    return _TEST + (run_seed * _SPACING + np.arange(count)) % (_END - _TEST)


def check_seed(seed: int) -> int:
    if not 0 <= seed < 2**62:
        raise InputError(f"A seed cannot be {seed}.", "Give a whole number from 0 up.")
    return seed
