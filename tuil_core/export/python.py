"""A Python module with no third-party imports."""

import builtins
import keyword
from collections.abc import Iterator
from decimal import ROUND_CEILING, Context

import numpy as np

from tuil_core.base.schema import Feature
from tuil_core.export import Export
from tuil_core.export.code import MOST_NESTED, identifiers, nested, weighted_sum
from tuil_core.tree import Leaf, Test, Tree

_RESERVED = (*keyword.kwlist, *dir(builtins), "act", "array", "isfinite", "observation", "TITLE", "FEATURES", "NODES")
_FLOAT32 = '''
def _float32(value):
    """The tree was made for 32-bit inputs, so a value is rounded as it was in training."""
    rounded = array("f", [value])[0]
    if not isfinite(rounded):
        raise ValueError(f"an observation holds {value}, which is not a finite 32-bit number")
    return rounded

'''
_WALK = """\
    node = NODES[0]
    while len(node) > 1:
        terms, threshold, true, false = node
        total = 0.0
        for feature, weight in terms:
            total += weight * features[feature]
        node = NODES[true if total <= threshold else false]
    return node[0]"""


def render(export: Export) -> str:
    tree, schema = export.tree, export.tree.schema
    actions = schema.actions
    constants = dict(zip(actions.values, identifiers(actions.names, _RESERVED, str.upper), strict=False))
    lines = ['"""A decision tree made by tuil. `act` takes one raw observation and returns an action."""', ""]
    lines += ["from array import array", "from math import isfinite", ""]
    lines += [f"TITLE = {export.title!r}", f"FEATURES = {schema.names!r}"]
    lines += [f"{name} = {value}" for value, name in constants.items()]

    def action(leaf: Leaf) -> str:
        return constants[leaf.action] if isinstance(leaf.action, int) else repr(list(leaf.action))

    head = ["", _FLOAT32, "def act(observation):"]
    if schema.is_vector:
        count = len(schema.features)
        head += [
            f"    if len(observation) != {count}:",
            f'        raise ValueError("an observation has {count} values")',
        ]
    if tree.depth > MOST_NESTED:
        rows = (
            f"    ({action(node)},)," if isinstance(node, Leaf) else f"    {(*node, *tree.children(index))!r},"
            for index, node in enumerate(tree.nodes)
        )
        reads = f"    features = [{', '.join(map(_read, schema.features))}]"
        lines += ["NODES = (  # too deep to nest: (terms, threshold, true, false) or (action,)", *rows, ")"]
        return "\n".join([*lines, *head, reads, _WALK, ""])
    names = identifiers(schema.names, _RESERVED)
    body = nested(
        tree, lambda test: f"if {_comparison(test, names)}:", "else:", "", lambda leaf: f"return {action(leaf)}"
    )
    return "\n".join([*lines, *head, *_reads(tree, names), *body, ""])


def _reads(tree: Tree, names: list[str]) -> Iterator[str]:
    for index in sorted({feature for _, test in tree.tests() for feature, _ in test.terms}):
        yield f"    {names[index]} = {_read(tree.schema.features[index])}"


def _read(feature: Feature) -> str:
    value = "observation" + "".join(f"[{key!r}]" for key in feature.path)
    return f"_float32({value} // {feature.stride} % {feature.size})" if feature.size else f"_float32({value})"


def _comparison(test: Test, names: list[str]) -> str:
    threshold = test.threshold if test.feature is None else _shortest_equivalent(test.threshold)
    return f"{weighted_sum(test, names)} <= {threshold!r}"


def _shortest_equivalent(threshold: float) -> float:
    """The shortest decimal from the threshold up to the next float32, which splits float32 inputs the same way."""
    with np.errstate(over="ignore"):
        following = float(np.nextafter(np.float32(threshold), np.float32(np.inf)))
    rounded = (float(Context(digits, ROUND_CEILING).create_decimal(threshold)) for digits in range(1, 18))
    return next((short for short in rounded if short < following), threshold)
