"""One C99 header, with no allocation and nothing to link."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from tuil_core.base.actions import ActionSpace
from tuil_core.base.schema import Schema
from tuil_core.export import Export
from tuil_core.export.code import MOST_NESTED, identifiers, nested, weighted_sum
from tuil_core.tree import Leaf, Test, Tree

_HEADER = """\
/* {title}, made by tuil. */
#ifndef {PREFIX}_TUIL_H
#define {PREFIX}_TUIL_H

#include <math.h>
#include <stdbool.h>
{includes}
/* Indices in the array of features. */
enum {{
{features}
    {PREFIX}_FEATURES
}};

{actions}
{unpack}{words}
/* Sets the action and returns true. If a feature is NaN or infinite, it returns false and sets nothing. */
static inline bool {prefix}_act(const float x[{PREFIX}_FEATURES], {result})
{{
    for (int i = 0; i < {PREFIX}_FEATURES; i++) {{
        if (!isfinite(x[i])) return false;
    }}
{body}
    return true;
}}

#endif
"""


def render(export: Export) -> str:
    tree, schema = export.tree, export.tree.schema
    (prefix,) = identifiers([export.name])
    upper, actions = prefix.upper(), schema.actions
    features = [f"{upper}_X_{name}" for name in identifiers(schema.names, case=str.upper)]
    names = [f"{upper}_{name}" for name in identifiers((f"do_{name}" for name in actions.names), case=str.upper)]
    if actions.continuous:
        declared = f"/* Indices in the action. */\nenum {{ {', '.join(names)}, {upper}_ACTIONS }};"
        result = f"float action[{upper}_ACTIONS]"
    else:
        declared = "\n".join(f"#define {name} ({value})" for name, value in zip(names, actions.values, strict=True))
        result = f"{'int' if max(map(abs, actions.values)) < 2**15 else 'long long'} *action"

    def condition(test: Test) -> str:
        if test.feature is not None:
            return f"x[{features[test.feature]}] <= {_float(test.threshold)}"
        return f"{weighted_sum(test, [f'(double)x[{name}]' for name in features])} <= {test.threshold!r}"

    def answer(leaf: Leaf) -> str:
        if isinstance(leaf.action, int):
            return f"*action = {names[actions.values.index(leaf.action)]};"
        return " ".join(f"action[{name}] = {_float(value)};" for name, value in zip(names, leaf.action, strict=True))

    if tree.depth > MOST_NESTED:
        body = _with_jumps(tree, condition, answer)
    else:
        body = nested(tree, lambda test: f"if ({condition(test)}) {{", "} else {", "}", answer)
    unpack = ""
    if schema.features[0].size:
        pairs = zip(features, schema.features, strict=True)
        digits = "".join(f"    x[{name}] = (float)(state / {f.stride} % {f.size});\n" for name, f in pairs)
        unpack = f"\n/* The features of a discrete state. */\nstatic inline void {prefix}_features(long state, "
        unpack += f"float x[{upper}_FEATURES])\n{{\n{digits}}}\n"
    return _HEADER.format(
        title=re.sub(r"[^A-Za-z0-9 _.-]", " ", export.title),
        prefix=prefix,
        PREFIX=upper,
        features="\n".join(f"    {name}," for name in features),
        actions=declared,
        unpack=unpack,
        includes="#include <string.h>\n" * any(feature.worded for feature in schema.features),
        words=_feature_words(schema, prefix, features) + _action_labels(actions, prefix, names),
        result=result,
        body="\n".join(body),
    )


def _feature_words(schema: Schema, prefix: str, indices: list[str]) -> str:
    """A function from a feature's word to its number."""
    lines = [
        f"    if (feature == {index} && !strcmp(word, {_string(word)})) return {number}.0f;\n"
        for index, feature in zip(indices, schema.features, strict=True)
        for number, word in enumerate(feature.labels * feature.worded)
    ]
    head = "\n/* The number for a feature's word, in UTF-8. Any other word gives NaN, which the tree refuses. */\n"
    head += f"static inline float {prefix}_word(int feature, const char *word)\n{{\n"
    return f"{head}{''.join(lines)}    return NAN;\n}}\n" if lines else ""


def _action_labels(actions: ActionSpace, prefix: str, names: list[str]) -> str:
    """A function from an action to what the table calls it."""
    if not actions.labels:
        return ""
    worded = isinstance(actions.labels[0], str)
    kind, unknown = ("const char *", "0") if worded else ("double ", "NAN")
    labels = (_string(str(label)) if worded else repr(float(label)) for label in actions.labels)
    cases = "".join(f"    case {name}: return {label};\n" for name, label in zip(names, labels, strict=True))
    head = f"\n/* The table's own label for an action. */\nstatic inline {kind}{prefix}_label(int action)\n{{\n"
    return f"{head}    switch (action) {{\n{cases}    default: return {unknown};\n    }}\n}}\n"


def _string(text: str) -> str:
    """Every byte but the plainest is escaped, so that no quote, comment or trigraph can form."""
    plain = (chr(byte) if re.fullmatch(rb"[\w +.,:-]", bytes([byte])) else f"\\{byte:03o}" for byte in text.encode())
    return f'"{"".join(plain)}"'


def _float(value: float) -> str:
    return f"{np.float32(value)!s}f"


def _with_jumps(tree: Tree, condition: Callable[[Test], str], answer: Callable[[Leaf], str]) -> Iterator[str]:
    """For a tree too deep to nest. A true test falls through, and a false one jumps."""
    for index, node in enumerate(tree.nodes):
        if index and tree.parents[index] != index - 1:
            yield f"node_{index}:"
        if isinstance(node, Leaf):
            yield f"    {answer(node)} return true;"
        else:
            yield f"    if (!({condition(node)})) goto node_{tree.children(index)[1]};"
