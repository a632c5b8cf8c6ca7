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
from tuil_core.tree.text import predicate

_RESERVED = (
    *keyword.kwlist,
    *dir(builtins),
    "act",
    "array",
    "isfinite",
    "observation",
    "TITLE",
    "FEATURES",
    "NODES",
    "WORDS",
    "normalize",
)
_FLOAT32 = '''\
def _float32(value):
    """The tree was made for 32-bit inputs, so a value is rounded as it was in training."""
    rounded = array("f", [value])[0]
    if not isfinite(rounded):
        raise ValueError(f"an observation holds {value}, which is not a finite 32-bit number")
    return rounded

'''
_WORD = '''\
def _word(value, feature):
    """The tree tests a word by its index in WORDS."""
    word = normalize("NFC", " ".join(str(value).split()))
    if word not in WORDS[feature]:
        raise ValueError(f"{feature} is {value!r}, which is none of {WORDS[feature]}")
    return WORDS[feature].index(word)

'''
_SINGLE = '''\
def _single(value):
    """The environment may give this number bare, or inside an array."""
    while hasattr(value, "__len__") and getattr(value, "ndim", 1):
        (value,) = value
    return value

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
    words = {feature.name: feature.labels for feature in schema.features if feature.worded}
    lines += [
        "from array import array",
        "from math import isfinite",
        *["from unicodedata import normalize"] * bool(words),
        "",
    ]
    lines += [f"TITLE = {export.title!r}", f"FEATURES = {schema.names!r}"]
    lines += [f"WORDS = {words!r}"] * bool(words)
    lines += [
        f"{name} = {given!r}" for name, given in zip(constants.values(), actions.labels or actions.values, strict=True)
    ]

    def action(leaf: Leaf) -> str:
        return constants[leaf.action] if isinstance(leaf.action, int) else repr(list(leaf.action))

    head = [
        "\n",
        _FLOAT32,
        *[_WORD] * bool(words),
        *[_SINGLE] * any(f.loose for f in schema.features),
        "def act(observation):",
    ]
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

    def opening(test: Test) -> str:
        worded = test.feature is not None and schema.features[test.feature].worded
        return f"if {_comparison(test, names)}:" + f"  # {predicate(test, schema)}" * worded

    body = nested(tree, opening, "else:", "", lambda leaf: f"return {action(leaf)}")
    return "\n".join([*lines, *head, *_reads(tree, names), *body, ""])


def _reads(tree: Tree, names: list[str]) -> Iterator[str]:
    for index in sorted({feature for _, test in tree.tests() for feature, _ in test.terms}):
        yield f"    {names[index]} = {_read(tree.schema.features[index])}"


def _read(feature: Feature) -> str:
    value = "observation" + "".join(f"[{key!r}]" for key in feature.path)
    value = f"_single({value})" if feature.loose else value
    if feature.worded:
        return f"_word({value}, {feature.name!r})"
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
