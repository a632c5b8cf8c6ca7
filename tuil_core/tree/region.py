"""A path through a tree, folded into one range for each feature or weighted sum."""

import math
from collections.abc import Callable, Iterable, Iterator

from tuil_core.schema import Schema
from tuil_core.tree.nodes import Leaf, Terms, Test
from tuil_core.tree.text import expression, number
from tuil_core.tree.tree import Tree

Region = dict[Terms, tuple[float, float]]
"""The states in which each sum is above its first number and at most its second."""

EVERYTHING = (-math.inf, math.inf)


def narrowed(region: Region, test: Test, holds: bool) -> Region:
    above, at_most = region.get(test.terms, EVERYTHING)
    bounds = (above, min(at_most, test.threshold)) if holds else (max(above, test.threshold), at_most)
    return region | {test.terms: bounds}


def region_of(conditions: Iterable[tuple[Test, bool]]) -> Region:
    region: Region = {}
    for test, holds in conditions:
        region = narrowed(region, test, holds)
    return region


def leaf_regions(tree: Tree, within: Region | None = None) -> Iterator[tuple[int, Leaf, Region]]:
    """Each leaf with its region, less those whose ranges contradict each other."""
    waiting = [(0, within or {})]
    while waiting:
        place, region = waiting.pop()
        node = tree.nodes[place]
        if isinstance(node, Leaf):
            yield place, node, region
            continue
        for child, holds in zip(reversed(tree.children(place)), (False, True), strict=True):
            inner = narrowed(region, node, holds)
            if inner[node.terms][0] < inner[node.terms][1]:
                waiting.append((child, inner))


def range_text(terms: Terms, bounds: tuple[float, float], schema: Schema, show: Callable[[float], str] = number) -> str:
    """Such as `-0.1 < pole_angle ≤ 0.2`, `row = 2` or `passenger is red or green`."""
    test, (above, at_most) = Test(terms, 0), bounds
    name = expression(test, schema, show)
    if test.feature is not None and (feature := schema.features[test.feature]).integer:
        if allowed := [label for value, label in enumerate(feature.labels) if above < value <= at_most]:
            return f"{name} is {' or '.join(allowed)}"
        low, high = max(above, feature.low - 1), min(at_most, feature.high)
        if math.isfinite(low) and math.isfinite(high) and math.floor(high) - math.floor(low) == 1:
            return f"{name} = {math.floor(high)}"
    if above == -math.inf:
        return f"{name} ≤ {show(at_most)}"
    if at_most == math.inf:
        return f"{name} > {show(above)}"
    return f"{show(above)} < {name} ≤ {show(at_most)}"


def region_text(region: Region, schema: Schema, show: Callable[[float], str] = number) -> list[str]:
    return [range_text(terms, bounds, schema, show) for terms, bounds in region.items()]
