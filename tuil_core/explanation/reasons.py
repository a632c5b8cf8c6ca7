"""Why a tree acts as it does in one state, and what would make it act otherwise."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np

from tuil_core.base.arrays import Array, parse_numbers
from tuil_core.base.errors import InputError, describe
from tuil_core.base.frames import features_by_name, named_columns
from tuil_core.base.markup import heading, panel, paragraph
from tuil_core.base.schema import Feature, Schema
from tuil_core.tree import Action, Leaf, Test, Tree
from tuil_core.tree.display import tree_html
from tuil_core.tree.distance import Boundaries
from tuil_core.tree.space import StateSpace
from tuil_core.tree.text import apart, feature_value, live_predicate, number, range_text

_SWEEP = 721  # points at which a coordinate is tried


@dataclass(frozen=True)
class Reason:
    """One range on the path. `margin` is how far the value is from the nearer end, in its own unit."""

    text: str
    value: float
    margin: float
    unit: str


@dataclass(frozen=True)
class Alternative:
    """The nearest state with another action. `changes` holds (name, now, then) as text."""

    action: Action
    state: Array
    distance: float
    changes: list[tuple[str, str, str]]


class Explainer:
    """Holds what explanations of one tree share. `seen` are the training states."""

    def __init__(self, tree: Tree, space: StateSpace, seen: Array) -> None:
        self.tree, self.space = tree, space
        self.seen = (seen.min(axis=0), seen.max(axis=0)) if len(seen) else (-math.inf, math.inf)

    @cached_property
    def boundaries(self) -> Boundaries:
        return Boundaries(self.tree, self.space)


class Explanation:
    """`ask_agent` gives the agent's own action in this state, if it is known. It is called only when needed."""

    def __init__(
        self, explainer: Explainer, state: Array, ask_agent: Callable[[], Action | None] = lambda: None
    ) -> None:
        self._explainer, self.tree, self.state, self._ask_agent = explainer, explainer.tree, state, ask_agent
        self.schema, self.path = self.tree.schema, self.tree.path(state)
        self.action: Action = Leaf.of(self.tree.act(state[None])[0]).action

    def __repr__(self) -> str:
        return f"{self.sentence} {self.caveat}".strip()

    def _repr_html_(self) -> str:
        lines = [self.sentence, *filter(None, [self.caveat]), *self.tests]
        if self.outside:
            lines.append(f"Outside the training data: {', '.join(self.outside[:6])}.")
        if other := self.why_not():
            changes = ", ".join(f"{name} {now} → {then}" for name, now, then in other.changes)
            lines.append(f"Why not {self.schema.actions.describe(other.action)}? That takes {changes}.")
        return panel(heading(lines[0]), *map(paragraph, lines[1:]), tree_html(self.tree, self.path))

    @cached_property
    def tests(self) -> list[str]:
        """Each test on the path, with its live value and outcome."""
        return [live_predicate(test, self.schema, self.state) for test, _ in self.tree.conditions(self.path[-1])]

    @cached_property
    def reasons(self) -> list[Reason]:
        reasons = []
        for terms, (above, at_most) in self.tree.region(self.path[-1]).items():
            test = Test(terms, 0)
            value = float(test.total(self.state))
            text = range_text(terms, (above, at_most), self.schema, partial(_limit_text, value))
            unit = "" if test.feature is None else self.schema.features[test.feature].unit
            if test.feature is not None and self.schema.features[test.feature].integer:
                above, at_most = float(np.floor(above)), float(np.floor(at_most)) + 1
            reasons.append(Reason(text, value, min(value - above, at_most - value), unit))
        return reasons

    @property
    def sentence(self) -> str:
        action, texts = self.schema.actions.describe(self.action), [reason.text for reason in self.reasons]
        if not texts:
            return f"The tree always chooses {action}."
        return f"The tree chooses {action} because {', '.join(texts[:-1])}{' and ' * (len(texts) > 1)}{texts[-1]}."

    @cached_property
    def agent_action(self) -> Action | None:
        return self._ask_agent()

    @property
    def agent_agrees(self) -> bool | None:
        actions, theirs = self.schema.actions, self.agent_action
        return None if theirs is None else bool(actions.agree(actions.batch([theirs]), actions.batch([self.action]))[0])

    @property
    def caveat(self) -> str:
        """A warning where the tree's reasons are not the agent's, and otherwise empty."""
        if self.agent_agrees is not False:
            return ""
        return f"Not the agent's reason: the agent takes {self.schema.actions.describe(self.agent_action)} here."

    @cached_property
    def outside(self) -> list[str]:
        """The features that lie beyond every training state."""
        low, high = self._explainer.seen
        return [self.schema.names[index] for index in np.flatnonzero((self.state < low) | (self.state > high))]

    def why_not(self, action: Action | None = None) -> Alternative | None:
        """The smallest change that gives another action, or the one named. An angle's two features move together."""
        schema, scale = self.schema, self._explainer.space.scale
        nearest = (point for _, point in self._explainer.boundaries.nearest(self.state, action))
        points = list(islice(nearest, 6 if schema.angles else 1))
        if schema.angles and points:
            points = [*map(self._back_on_circle, points), *self._turns()]
        if not points:
            return None
        states = np.array(points, dtype=np.float32)
        actions = self.tree.act(states)
        equal = (actions == (self.action if action is None else action)).reshape(len(states), -1).all(axis=1)
        distances = np.where(equal == (action is None), math.inf, np.abs((states - self.state) / scale).max(axis=1))
        if math.isinf(distances[best := int(distances.argmin())]):
            return None
        return Alternative(
            Leaf.of(actions[best]).action, states[best], float(distances[best]), self._changes(states[best])
        )

    def _back_on_circle(self, point: Array) -> Array:
        point = point.copy()
        for angle in self.schema.angles:
            moved, other = sorted((angle.cos, angle.sin), key=lambda index: -abs(point[index] - self.state[index]))
            if point[moved] != self.state[moved]:
                point[other] = math.copysign(math.sqrt(max(0, 1 - float(point[moved]) ** 2)), point[other])
        return point

    def _turns(self) -> Iterator[Array]:
        for angle in self.schema.angles:
            states, turns = np.tile(self.state, (_SWEEP, 1)), np.linspace(-math.pi, math.pi, _SWEEP)
            states[:, angle.cos], states[:, angle.sin] = np.cos(turns), np.sin(turns)
            yield from states

    def _changes(self, other: Array) -> list[tuple[str, str, str]]:
        before, after = self.schema.to_coordinates(np.array([self.state, other])).tolist()
        changes = []
        for feature, now, then in zip(self.schema.coordinates, before, after, strict=True):
            if now != then:
                close = number(now) == number(then)
                texts = (number(now, 9), number(then, 9)) if close else (feature_value(feature, v) for v in (now, then))
                first, second = texts
                changes.append((feature.name, first, second))
        return changes

    def to_json(self) -> dict[str, Any]:
        actions, other = self.schema.actions, self.why_not()
        return {
            "state": dict(zip(self.schema.names, self.state.tolist(), strict=True)),
            "action": self.action,
            "action_name": actions.describe(self.action),
            "path": self.path,
            "tests": self.tests,
            "why": self.sentence,
            "agent_action": self.agent_action,
            "agent_agrees": self.agent_agrees,
            "reasons": [vars(reason) for reason in self.reasons],
            "outside_training": self.outside,
            "why_not": other
            and {
                "action": other.action,
                "action_name": actions.describe(other.action),
                "state": dict(zip(self.schema.names, other.state.tolist(), strict=True)),
                "distance": other.distance,
            },
        }


def _limit_text(value: float, limit: float) -> str:
    return apart(value, limit)[1]


def parse_state(schema: Schema, state: str | Sequence[float] | Mapping[str, float]) -> Array:
    """Features from values in order, in which a word may stand for its number, or from values by name."""
    if hasattr(state, "keys") or hasattr(state, "columns"):  # a mapping, or a frame's row
        state = _named_state(schema, state)
    parts = state.split(",") if isinstance(state, str) else list(map(str, np.array(state, dtype=object).flat))
    if len(parts) != len(schema.features):
        parts = list(map(str, parse_numbers(",".join(parts), schema.names)))
    pairs = zip(schema.features, parts, strict=True)
    return np.array([parse_coordinate(feature, part) for feature, part in pairs], dtype=np.float32)


def _named_state(schema: Schema, state: Any) -> Sequence[float]:
    row = state if hasattr(state, "columns") else {name: [value] for name, value in state.items()}
    try:
        (values,) = features_by_name(schema, named_columns(row) or [])
    except (ValueError, TypeError) as error:
        raise InputError(f"This is not one state ({describe(error)}).") from error
    return list(values.tolist())


def parse_coordinate(feature: Feature, text: str) -> float:
    if text.strip() in feature.labels:
        return feature.labels.index(text.strip())
    wanted = f"{feature.name} ({' or '.join(feature.labels)})" if feature.labels else feature.name
    (value,) = parse_numbers(text, [wanted])
    if feature.integer and not (value.is_integer() and feature.low <= value <= feature.high):
        hint = f"It is a whole number from {feature.low:g} to {feature.high:g}."
        raise InputError(f"{feature.name} cannot be {number(value)}.", hint)
    return value
