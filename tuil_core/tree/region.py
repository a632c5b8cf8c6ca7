"""A set of states, as one range for each feature or weighted sum."""

import math

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.tree.nodes import Terms, Test

Region = dict[Terms, tuple[float, float]]
"""The states in which each sum is above its first number and at most its second."""

EVERYTHING = (-math.inf, math.inf)


def side(test: Test, holds: bool) -> Region:
    """The states in which a test has this outcome."""
    return {test.terms: (-math.inf, test.threshold) if holds else (test.threshold, math.inf)}


def intersection(*regions: Region) -> Region:
    result: Region = dict(*regions[:1])
    for terms, (above, at_most) in (item for region in regions[1:] for item in region.items()):
        low, high = result.get(terms, EVERYTHING)
        result[terms] = max(low, above), min(high, at_most)
    return result


def branches(region: Region, test: Test) -> list[tuple[bool, Region]]:
    """The outcomes that a test can have within a region, false first, each with the region that it leaves."""
    parts = ((holds, intersection(region, side(test, holds))) for holds in (False, True))
    return [(holds, part) for holds, part in parts if part[test.terms][0] < part[test.terms][1]]


def contains(region: Region, states: Array) -> Array:
    """For one state, or for each of a batch."""
    inside = np.ones(states.shape[:-1], dtype=bool)
    for terms, (above, at_most) in region.items():
        total = Test(terms, 0).total(states)
        inside &= (above < total) & (total <= at_most)
    return inside
