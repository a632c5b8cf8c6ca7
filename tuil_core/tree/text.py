"""Tests and values in words. Numbers are rounded only so far that a shown test keeps its outcome."""

import math
import re
from collections.abc import Callable

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.schema import Feature, Schema
from tuil_core.tree.nodes import Leaf, Node, Terms, Test
from tuil_core.tree.region import Region

DIGITS = 4


def number(value: float, digits: int = DIGITS) -> str:
    """A number to some significant digits, never cutting into its whole part."""
    value = float(value) + 0.0
    if 1 <= abs(value) < 1e9:
        digits = max(digits, len(str(int(abs(value)))))
    short = f"{value:.{digits}g}"
    return np.format_float_positional(float(short), trim="-") if 1e-6 <= abs(value) < 1e9 else short


def exact(value: float) -> str:
    """The shortest text that reads back as the same float32 value."""
    return str(np.float32(value)).removesuffix(".0")


def apart(value: float, threshold: float, digits: int = DIGITS) -> tuple[str, str]:
    """Both numbers, with as many digits as it takes for the shown ones to compare as the real ones do."""
    for indices in range(digits, 18):
        shown = number(value, indices), number(threshold, indices)
        if (float(shown[0]) <= float(shown[1])) == (value <= threshold):
            break
    return shown


def feature_value(feature: Feature, value: float) -> str:
    named = float(value).is_integer() and 0 <= value < len(feature.labels)
    return feature.labels[int(value)] if named else number(value)


def expression(test: Test, schema: Schema, show: Callable[[float], str] = number) -> str:
    """The left-hand side, such as `pole_angle + 0.3·pole_angular_velocity`."""
    parts: list[str] = []
    for feature, weight in test.terms:
        factor = "" if abs(weight) == 1 else f"{show(abs(weight))}·"
        sign = ("− " if weight < 0 else "+ ") if parts else "−" * (weight < 0)
        parts.append(f"{sign}{factor}{schema.names[feature]}")
    return " ".join(parts)


def predicate(test: Test, schema: Schema, holds: bool = True) -> str:
    """A test, or with `holds` false its opposite."""
    if test.feature is not None and (labels := schema.features[test.feature].labels):
        allowed = [label for value, label in enumerate(labels) if (value <= test.threshold) == holds]
        if allowed:
            return f"{schema.names[test.feature]} is {' or '.join(allowed)}"
    return f"{expression(test, schema)} {'≤' if holds else '>'} {number(test.threshold)}"


def live_predicate(test: Test, schema: Schema, observation: Array) -> str:
    """A test with its value and outcome, such as `pole_angle 0.031 ≤ 0.02 ✗`."""
    total = float(test.total(observation))
    mark = "✓" if total <= test.threshold else "✗"
    if test.feature is not None and (feature := schema.features[test.feature]).labels:
        return f"{predicate(test, schema)} (now {feature_value(feature, total)}) {mark}"
    value, threshold = apart(total, test.threshold)
    return f"{expression(test, schema)}{' =' if test.feature is None else ''} {value} ≤ {threshold} {mark}"


def broken(text: str, room: int, length: Callable[[str], int] = len) -> list[str]:
    """A long test in lines, broken before its signs."""
    lines = [""]
    for part in re.split(r" (?=[+−=≤(] ?|or )", text) if length(text) > room else [text]:
        if lines[-1] and length(lines[-1]) + length(part) >= room:
            lines.append("")
        lines[-1] = f"{lines[-1]} {part}".strip()
    return lines


def label(node: Node, schema: Schema) -> str:
    return schema.actions.describe(node.action) if isinstance(node, Leaf) else predicate(node, schema)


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


def rule_text(region: Region, schema: Schema) -> str:
    return " and ".join(region_text(region, schema)) or "always"
