"""What the Python and C exports share: legal names, exact sums, and the walk over nested branches."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from itertools import count

from tuil_core.tree import Leaf, Test, Tree

MOST_NESTED = 90  # Python parses 100 levels of indentation, and C99 promises 127 of blocks


def identifiers(
    names: Iterable[str], reserved: Iterable[str] = (), case: Callable[[str], str] = str.lower
) -> list[str]:
    """A distinct ASCII identifier for each name. A negative number in it keeps its sign, as a word."""
    taken, result = set(reserved), []
    for name in names:
        signed = re.sub(r"(?<![^\W_])[-−](?=[\d.])", " minus ", name)
        letters = unicodedata.normalize("NFKD", signed).encode("ascii", "ignore").decode()
        stem = re.sub(r"[^A-Za-z0-9]+", "_", letters).strip("_")[:48]
        stem = case(stem if stem[:1].isalpha() else f"x_{stem}".rstrip("_"))
        result.append(next(word for n in count(1) if (word := stem if n == 1 else f"{stem}_{n}") not in taken))
        taken.add(result[-1])
    return result


def weighted_sum(test: Test, operands: list[str]) -> str:
    """In the test's own order. A product of two float32 values is exact in float64, so fusing it changes nothing."""
    parts: list[str] = []
    for feature, weight in test.terms:
        sign = ("- " if weight < 0 else "+ ") if parts else "-" * (weight < 0)
        parts.append(f"{sign}{'' if abs(weight) == 1 else f'{abs(weight)!r} * '}{operands[feature]}")
    return " ".join(parts)


def nested(
    tree: Tree, opening: Callable[[Test], str], otherwise: str, closing: str, answer: Callable[[Leaf], str]
) -> Iterator[str]:
    """The lines of nested if/else, indented for a function's body."""
    waiting: list[tuple[int, int | str]] = [(1, 0)]
    while waiting:
        depth, item = waiting.pop()
        if isinstance(item, str):
            line = item
        elif isinstance(node := tree.nodes[item], Leaf):
            line = answer(node)
        else:
            line, (true, false) = opening(node), tree.children(item)
            waiting += [(depth, closing), (depth + 1, false), (depth, otherwise), (depth + 1, true)]
        if line:
            yield "    " * depth + line
