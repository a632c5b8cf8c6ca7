import numpy as np
import pytest

from tuil_core.base.seeds import held_out_seeds, training_seeds, validation_seeds
from tuil_core.base.statistics import Score


@pytest.mark.parametrize("count", [2, 3, 5, 12, 400])
def test_the_interval_is_students(count):
    from scipy import stats

    values = np.random.default_rng(0).normal(size=count)
    assert Score.of(values).interval == pytest.approx(
        stats.t.interval(0.95, count - 1, values.mean(), stats.sem(values)), abs=2e-3
    )


def test_the_three_streams_of_seeds_never_meet():
    for seed in (0, 1, 2**32 - 1):
        training, validation = training_seeds(np.random.default_rng(seed), 999), validation_seeds(seed, 999)
        test = held_out_seeds(seed, 999)
        assert training.max() < validation.min() <= validation.max() < test.min() <= test.max() < 2**30
