"""Reads a rule such as `when pole_angle > 0.1 and pole_angular_velocity > 0, the action is push_right`."""

import math
import re
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from tuil_core.base.arrays import FLOAT32_MAX
from tuil_core.base.errors import InputError, suggest
from tuil_core.base.schema import Feature, Schema
from tuil_core.tree import Action, Terms, Test, float32
from tuil_core.tree.region import Region, contains, intersection

MAX_LENGTH, _MOST_CASES = 100_000, 1_000
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_SPELLINGS = {
    "≤": "<=",
    "≥": ">=",
    "==": "=",
    "is": "=",
    "−": "-",
    "·": "*",
    "×": "*",
    "≠": "!=",
    "->": "then",
    "→": "then",
}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}
_NOWHERE: Region = {((0, 1.0),): (0.0, 0.0)}
_EXAMPLE = "Write it like: when x > 0.1 and y <= 0, the action is NAME."


@dataclass(frozen=True)
class Rule:
    """In the states of any of `cases`, the action is one of `allowed`, or lies in one of those regions."""

    text: str
    cases: list[Region]
    allowed: list[int] | list[Region]

    def permits(self, action: Action) -> bool:
        if isinstance(action, int):
            return action in self.allowed
        values = np.array(action, dtype=np.float32)
        return any(contains(region, values) for region in self.allowed if isinstance(region, dict))


class _Token(NamedTuple):
    text: str
    sign: str  # an operator or keyword in its usual spelling; empty for a name
    number: float | None


def parse_rule(text: str, schema: Schema) -> Rule:
    if len(text) > MAX_LENGTH:
        raise InputError(f"A rule has {len(text):,} characters, and the limit is {MAX_LENGTH:,}.")
    return _Parser(text, schema).rule()


class _Parser:
    """The schema's own names are matched first and whole, so they may hold spaces and signs."""

    def __init__(self, text: str, schema: Schema) -> None:
        self.text, self.schema, self.position = " ".join(text.split()), schema, 0
        labels = (label for feature in schema.features for label in feature.labels)
        known = {
            " ".join(name.split()): name for name in (*schema.names, *schema.actions.names, *labels) if name.strip()
        }
        odd = sorted((name for name in known if not re.fullmatch(rf"\w+|{_NUMBER}", name)), key=len, reverse=True)
        names = [re.escape(name) + r"(?!\w)" * bool(re.match(r"\w", name[-1])) for name in odd]
        words = re.findall("|".join([*names, _NUMBER + r"(?!\w)", r"\w+|[<>=!]=|->|\S"]), self.text)
        self.tokens = [
            _Token(
                known.get(word, word),
                _SPELLINGS.get(word.lower(), word.lower()),
                float(word) if re.fullmatch(_NUMBER, word) else None,
            )
            for word in words
            if word in known or word not in "`'\"“”"
        ]

    def _peek(self, ahead: int = 0) -> _Token:
        index = self.position + ahead
        return self.tokens[index] if index < len(self.tokens) else _Token("", "", None)

    def _take(self, *signs: str) -> str:
        sign = self._peek().sign
        self.position += sign in signs
        return sign if sign in signs else ""

    def _fault(self, wanted: str, hint: str = _EXAMPLE) -> InputError:
        found = repr(self._peek().text) if self._peek().text else "its end"
        return InputError(f"The rule {self.text[:200]!r} has {found} where {wanted} should be.", hint, "rule")

    def rule(self) -> Rule:
        cases: list[Region] = [{}]
        if not self._take("always"):
            self._take("when", "if")
            cases = self._conditions(self.schema.features)
            if not (self._take(",") + self._take("then")) and self._peek().sign not in ("the", "action"):
                raise self._fault("'and', 'or' or 'then'")
        allowed = self._outcome()
        self._take(".")
        if self._peek().text:
            raise self._fault("its end")
        return Rule(self.text, cases, allowed)

    def _outcome(self) -> list[int] | list[Region]:
        actions = self.schema.actions
        if self._peek().text not in actions.names:
            self._take("the")
            self._take("action")
        if actions.continuous:
            self._take("=", "has")
            return self._conditions(tuple(map(Feature, actions.names)))
        negated = self._take("=", "!=") == "!="
        negated ^= self._peek().text not in actions.names and bool(self._take("not", "never"))
        named = self._words(actions.meanings, "an action")
        return [value for value in actions.values if (value in named) != negated]

    def _words(self, meanings: dict[str, int], wanted: str) -> list[int]:
        """One of these words, or several joined by `or`."""
        values: list[int] = []
        while not values or (self._peek().sign == "or" and self._peek(1).text in meanings and self._take("or")):
            if self._peek().text not in meanings:
                raise self._fault(wanted, suggest(self._peek().text, meanings))
            values.append(meanings[self._peek().text])
            self.position += 1
        return values

    def _conditions(self, features: tuple[Feature, ...]) -> list[Region]:
        """`and` binds tighter than `or`."""
        cases: list[Region] = []
        while not cases or self._take("or"):
            group = self._comparison(features)
            while self._take("and"):
                group = self._both(group, self._comparison(features))
            cases += group
        return cases

    def _both(self, first: list[Region], second: list[Region]) -> list[Region]:
        if len(first) * len(second) > _MOST_CASES:
            raise InputError(f"A rule has over {_MOST_CASES:,} cases.", "Split it into several rules.", "rule")
        return [intersection(*pair) for pair in product(first, second)]

    def _comparison(self, features: tuple[Feature, ...]) -> list[Region]:
        left, cases = self._side(features), list[Region]()
        while sign := self._take(*_MIRRORED):
            single = None if isinstance(left, float) else Test(left, 0).feature
            labels = () if single is None else features[single].labels
            is_word = self._peek().text in labels and self._peek(1).text not in labels  # one may be called `not`
            sign = "!=" if sign == "=" and not is_word and self._take("not") else sign
            if sign in ("=", "!=") and labels and (self._peek().text in labels or self._peek().number is None):
                named = self._words({label: value for value, label in enumerate(labels)}, "a value")
                values = [value for value in range(len(labels)) if (value in named) == (sign == "=")]
                firsts = (value - 1.0 for value in values if value - 1 not in values)  # neighbours share a range
                lasts = (float(value) for value in values if value + 1 not in values)
                return [{((single or 0, 1.0),): bounds} for bounds in zip(firsts, lasts, strict=True)] or [_NOWHERE]
            right = self._side(features)
            ranges = self._ranges(left, sign, right)
            cases, left = self._both(cases, ranges) if cases else ranges, right
        if not cases:
            raise self._fault("a comparison such as > or <=")
        return cases

    def _ranges(self, left: Terms | float, sign: str, right: Terms | float) -> list[Region]:
        if isinstance(left, float):
            left, sign, right = right, _MIRRORED[sign], left
        if isinstance(left, float):
            raise InputError(f"The rule {self.text[:200]!r} compares two numbers.", _EXAMPLE, "rule")
        if not isinstance(right, float):
            left, right = _merged([*left, *((feature, -weight) for feature, weight in right)]), 0.0
        below = math.nextafter(right, -math.inf)
        lower, upper = (-math.inf, below), (right, math.inf)
        ranges = {
            "<": [lower],
            "<=": [(-math.inf, right)],
            ">": [upper],
            ">=": [(below, math.inf)],
            "=": [(below, right)],
        }
        return [{left: bounds} for bounds in ranges.get(sign, [lower, upper])]

    def _side(self, features: tuple[Feature, ...]) -> Terms | float:
        """A number, or a weighted sum of features."""
        names, terms = [feature.name for feature in features], list[tuple[int, float]]()
        while (sign := self._take("+", "-")) or not terms:
            weight = -1.0 if sign == "-" else 1.0
            if (number := self._peek().number) is not None:
                if number > FLOAT32_MAX:
                    raise self._fault("a 32-bit number")
                weight, self.position = float32(weight * number), self.position + 1
                if not self._take("*"):
                    if terms:
                        raise self._fault("'*' and a feature", "Put the constant on the other side.")
                    return weight
            if self._peek().text not in names:
                raise self._fault("a feature or a number", suggest(self._peek().text, names))
            terms.append((names.index(self._peek().text), weight))
            self.position += 1
        return _merged(terms)


def _merged(terms: list[tuple[int, float]]) -> Terms:
    weights: dict[int, float] = {}
    for feature, weight in terms:
        weights[feature] = float32(weights.get(feature, 0) + weight)
    return tuple(weights.items())
