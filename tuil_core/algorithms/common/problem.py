"""What an algorithm is asked to solve."""

import time
from dataclasses import dataclass

from tuil_core.algorithms.common.baseline import Baseline
from tuil_core.algorithms.common.objective import Objective
from tuil_core.algorithms.common.sampling import Sampler
from tuil_core.algorithms.common.validation import Validator
from tuil_core.base.dataset import Dataset
from tuil_core.base.seeds import Seeds
from tuil_core.demos.recordings import Recordings
from tuil_core.envs.simulator import Simulator
from tuil_core.experts.expert import Expert
from tuil_core.tree import TreeFamily


@dataclass(frozen=True)
class Problem:
    """Find the tree of a family that is best by an objective. Without an environment there is only `demos`."""

    family: TreeFamily
    objective: Objective
    seeds: Seeds
    demos: Dataset
    baseline: Baseline
    sampling: Sampler | None
    started: float
    recordings: Recordings | None  # that `demos` came from

    @property
    def validator(self) -> Validator:
        return self.objective.validator

    @property
    def sampler(self) -> Sampler:
        assert self.sampling is not None, "this run has no environment"
        return self.sampling

    @property
    def simulator(self) -> Simulator:
        return self.sampler.pool.simulator

    @property
    def expert(self) -> Expert:
        assert self.sampler.expert is not None, "this run has no expert"
        return self.sampler.expert

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.started
