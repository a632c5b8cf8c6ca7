"""One C99 header, with no allocation and nothing to link."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from tuil_core.export import Export
from tuil_core.export.code import MOST_NESTED, identifiers, nested, weighted_sum
from tuil_core.tree import Leaf, Test, Tree

_HEADER = """\
/* {title}, made by tuil. */
#ifndef {PREFIX}_TUIL_H
#define {PREFIX}_TUIL_H

#include <math.h>
#include <stdbool.h>

/* Indices in the array of features. */
enum {{
{features}
    {PREFIX}_FEATURES
}};

{actions}
{unpack}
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
        result=result,
        body="\n".join(body),
    )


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
