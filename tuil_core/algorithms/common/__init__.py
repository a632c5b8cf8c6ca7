"""What the algorithms share."""

from tuil_core.algorithms.common.aggregate import Labelled, aggregate
from tuil_core.algorithms.common.costs import costs_to_go, criticality
from tuil_core.algorithms.common.learner import Candidate, Learner
from tuil_core.algorithms.common.problem import Problem
from tuil_core.algorithms.common.sampling import RollIn

__all__ = ["Candidate", "Labelled", "Learner", "Problem", "RollIn", "aggregate", "costs_to_go", "criticality"]
