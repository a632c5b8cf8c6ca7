"""What a proof assumes, and how far float32 blurs a rule's large numbers."""

import math

import numpy as np

from tuil_core.base.arrays import FLOAT32_MAX
from tuil_core.tree import Terms, Tree
from tuil_core.tree.region import Region
from tuil_core.tree.space import StateSpace
from tuil_core.tree.text import number

_COARSE, _WHOLE = 2.0**17, 2.0**23  # from the first up, float32 loses cents, and from the second, halves
_NAMED = 6


def widened(region: Region, space: StateSpace | None, sign: int) -> Region:
    """A region with every state that rounding could move into it.

    For a negative sign, it has none that rounding could move out. Without a space, the region is one of actions.
    """
    return {
        terms: (above - sign * _blur(terms, above, space), at_most + sign * _blur(terms, at_most, space))
        for terms, (above, at_most) in region.items()
    }


def _blur(terms: Terms, bound: float, space: StateSpace | None) -> float:
    if not math.isfinite(bound):
        return 0.0
    sizes = {feature: abs(bound / (weight or 1)) for feature, weight in terms}
    if space and len(terms) > 1:
        sizes = {feature: float(abs(space.centre[feature]) + 4 * space.scale[feature]) for feature in sizes}
    whole = {feature: space is not None and space.schema.features[feature].integer for feature in sizes}
    if not any(size >= (_WHOLE if whole[feature] else _COARSE) for feature, size in sizes.items()):
        return 0.0
    if [weight for _, weight in terms] == [1]:
        return 0.49 * _step(bound)  # just the float32 value that the typed number became
    return _step(bound) + 2 * sum(abs(weight) * _step(sizes[feature]) for feature, weight in terms)


def _step(value: float) -> float:
    return float(np.spacing(np.float32(min(abs(value), FLOAT32_MAX / 2))))


def assumptions(space: StateSpace, features: set[int]) -> list[str]:
    """The limits on these features that a proof has taken for granted, as a sentence if there are any."""
    schema, limits = space.schema, list[str]()
    for feature in (schema.features[index] for index in sorted(features)):
        low = f"{number(feature.low)} ≤ " if math.isfinite(feature.low) else ""
        text = low + feature.name + (f" ≤ {number(feature.high)}" if math.isfinite(feature.high) else "")
        limits += [text + " in whole numbers" * feature.integer] * (text != feature.name or feature.integer)
    limits += [f"{angle.name} on its circle" for angle in schema.angles if {angle.cos, angle.sin} & features]
    listed = "; ".join(limits[:_NAMED]) + "; …" * (len(limits) > _NAMED)
    return [f"That assumes {listed}, as in every state that the run saw."] * bool(limits)


def used_by(*trees: Tree) -> set[int]:
    return {feature for tree in trees for _, test in tree.tests() for feature, _ in test.terms}
