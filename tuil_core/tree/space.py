"""Whether a region holds any state of the environment, and a state to show for it."""

import math
from dataclasses import dataclass
from enum import Enum
from typing import Self

import numpy as np

from tuil_core.base.arrays import FLOAT32_MAX, Array, scales
from tuil_core.base.schema import Angle, Schema
from tuil_core.tree import Terms, Test, float32_below
from tuil_core.tree.region import Region, contains

_SLACK = 1e-6  # in scaled features: a linear program's verdict counts only beyond this
_MOST_PROGRAMS = 300  # for one region, as its angles are bisected

_Row = tuple[Terms, float, float]  # sign × sum ≤ bound
_Arcs = dict[Angle, tuple[float, float]]


class Missing(Enum):
    EMPTY = "empty"
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class StateSpace:
    """The states: float32 values within the features' bounds, whole where they count, with each angle on its circle.

    `centre` is a usual state. `scale` is each feature's standard deviation in training, or 1 where that is unknown.
    """

    schema: Schema
    centre: Array
    scale: Array

    @classmethod
    def around(cls, schema: Schema, states: Array) -> Self:
        if not len(states):
            states = schema.from_coordinates(np.zeros((1, len(schema.coordinates))))
        scale = scales(states)
        central = np.abs((states - states.mean(axis=0)) / scale).sum(axis=1).argmin()
        return cls(schema, states[central], scale)

    def box(self, region: Region) -> tuple[Array, Array]:
        """The least and the greatest value of each feature that the region's single-feature ranges allow."""
        features = self.schema.features
        bounds = [[f.low for f in features], [f.high for f in features]]
        low, high = np.clip(bounds, -FLOAT32_MAX, FLOAT32_MAX).astype(np.float32)
        for terms, (above, at_most) in region.items():
            if (index := Test(terms, 0).feature) is None:
                continue
            if above >= low[index]:
                whole = features[index].integer and abs(above) < 2**24
                with np.errstate(over="ignore"):
                    following = np.nextafter(np.float32(float32_below(above)), np.float32(np.inf))
                low[index] = math.floor(above) + 1 if whole else following
            if at_most < high[index]:
                high[index] = math.floor(at_most) if features[index].integer else float32_below(at_most)
        return low, high

    def find(self, region: Region) -> Array | Missing:
        """A state in the region. Ranges of single features, and any one weighted sum, are decided without rounding."""
        low, high = self.box(region)
        if (low > high).any() or any(above >= at_most for above, at_most in region.values()):
            return Missing.EMPTY
        rows = sums_of(region)
        corners = [_corner(terms, sign, low, high) for terms, sign, _ in rows]
        for (terms, sign, bound), corner in zip(rows, corners, strict=True):
            if sign * Test(terms, 0).total(corner) > bound:
                return Missing.EMPTY
        state = np.clip(self.centre, low, high)
        for angle in self.schema.angles:
            if isinstance(point := _on_circle(angle, low, high), Missing):
                return point
            state[[angle.cos, angle.sin]] = point
        if contains(region, state):
            return state
        used = {feature for terms, _, _ in rows for feature, _ in terms}
        arcs = {angle: (-math.pi, math.pi) for angle in self.schema.angles if {angle.cos, angle.sin} & used}
        found = self._solve(region, state, (low, high), arcs)
        if found is Missing.UNDECIDED and not arcs:
            edges = (np.where(np.isin(np.arange(len(state)), list(used)), corner, state) for corner in corners)
            return next((edge for edge in edges if contains(region, edge)), found)
        return found

    def _solve(self, region: Region, state: Array, box: tuple[Array, Array], whole: _Arcs) -> Array | Missing:
        """The deepest point of the region. An angle's arc is enclosed in lines, and halved until that settles it."""
        waiting, verdict = [whole], Missing.EMPTY
        for _ in range(_MOST_PROGRAMS):
            if not waiting:
                return verdict
            arcs = waiting.pop(0)
            walls = [row for angle, arc in arcs.items() for row in _enclosure(angle, arc)]
            margin, point = self._deepest(sums_of(region), walls, box, state)
            if margin < -_SLACK:
                continue
            for angle in arcs:
                turn = math.atan2(point[angle.sin], point[angle.cos])
                point[[angle.cos, angle.sin]] = math.cos(turn), math.sin(turn)
            if contains(region, point) and (box[0] <= point).all() and (point <= box[1]).all():
                return point
            widest = max(arcs, key=lambda angle: np.ptp(arcs[angle]), default=None)
            if widest is None or np.ptp(arcs[widest]) < 1e-4:
                verdict = Missing.UNDECIDED
                continue
            start, end = arcs[widest]
            waiting += [arcs | {widest: half} for half in ((start, (start + end) / 2), ((start + end) / 2, end))]
        return Missing.UNDECIDED

    def _deepest(
        self, rows: list[_Row], walls: list[_Row], box: tuple[Array, Array], state: Array
    ) -> tuple[float, Array]:
        """Maximise the least margin to the rows, within the walls and the box."""
        program = Program(self, rows + walls, box, state)
        margins = np.repeat([1.0, 0.0], [len(rows), len(walls)])[:, None]
        return program.solve(np.hstack([program.matrix, margins]), program.limits, -1, (None, 0.1))


class Program:
    """Half-spaces as a linear program in the scaled offsets from a state, and one more variable to optimise."""

    def __init__(self, space: StateSpace, rows: list[_Row], box: tuple[Array, Array], state: Array) -> None:
        self.state, self.box = state, box
        self.used = sorted({feature for terms, _, _ in rows for feature, _ in terms})
        self.whole = np.array([space.schema.features[feature].integer for feature in self.used])
        self.unit = np.where(self.whole, 1, space.scale[self.used])
        weights = np.array([[sign * dict(terms).get(feature, 0) for feature in self.used] for terms, sign, _ in rows])
        norms = np.abs(weights * self.unit).sum(axis=1)
        norms[norms == 0] = 1
        self.matrix = weights * self.unit / norms[:, None]
        self.limits = (np.array([bound for _, _, bound in rows]) - weights @ state[self.used]) / norms

    def solve(
        self, matrix: Array, limits: Array, cost: float, last: tuple[float | None, float | None]
    ) -> tuple[float, Array]:
        """The last variable's best value, and the state there. It is `cost × ∞` if infeasible, NaN if unsolved."""
        from scipy.optimize import linprog

        offsets = ((edge[self.used].astype(np.float64) - self.state[self.used]) / self.unit for edge in self.box)
        bounds = [*zip(*offsets, strict=True), last]
        result = linprog([*np.zeros(len(self.used)), cost], matrix, limits, bounds=bounds, integrality=[*self.whole, 0])
        point = np.clip(self.state, *self.box)
        if not result.success:
            return (cost * math.inf if result.status == 2 else math.nan), point
        moves = np.where(self.whole, result.x[:-1].round(), result.x[:-1])
        point[self.used] = self.state[self.used] + moves * self.unit
        return float(result.x[-1]), np.clip(point, *self.box)


def sums_of(region: Region) -> list[_Row]:
    """The region's weighted sums as closed half-spaces."""
    rows = []
    for terms, (above, at_most) in region.items():
        if Test(terms, 0).feature is None:
            rows += [(terms, 1.0, at_most)] * (at_most < math.inf)
            rows += [(terms, -1.0, -math.nextafter(above, math.inf))] * (above > -math.inf)
    return rows


def _corner(terms: Terms, sign: float, low: Array, high: Array) -> Array:
    """Where sign × sum is least. Rounding is monotonic, so that holds for the computed sum too."""
    corner = low.copy()
    for feature, weight in terms:
        corner[feature] = low[feature] if sign * weight > 0 else high[feature]
    return corner


def _on_circle(angle: Angle, low: Array, high: Array) -> Array | Missing:
    """A cosine and a sine in the box, from the middle of the longest arc that crosses it."""
    least, most = (np.clip(edge[[angle.cos, angle.sin]].astype(np.float64), -1, 1) for edge in (low, high))
    if math.hypot(*np.clip(0, least, most)) > 1 + _SLACK or math.hypot(*np.maximum(-least, most)) < 1 - _SLACK:
        return Missing.EMPTY
    across, up = np.arccos([least[0], most[0]]), np.arcsin([least[1], most[1]])
    cuts = np.sort(np.concatenate([across, -across, up, math.pi - up]) % math.tau)
    gaps = np.diff(cuts, append=cuts[0] + math.tau)
    turns = np.concatenate([(cuts + gaps / 2)[np.argsort(-gaps)], cuts])
    points = np.column_stack([np.cos(turns), np.sin(turns)]).astype(np.float32)
    inside = ((least <= points) & (points <= most)).all(axis=1)
    return np.asarray(points[inside.argmax()]) if inside.any() else Missing.UNDECIDED


def _enclosure(angle: Angle, arc: tuple[float, float]) -> list[_Row]:
    """The chord of an arc, and the tangents at its ends and middle."""

    def along(turn: float) -> Terms:
        return (angle.cos, math.cos(turn)), (angle.sin, math.sin(turn))

    middle = sum(arc) / 2
    chord = (along(middle), -1.0, _SLACK - math.cos(arc[1] - middle))
    return [chord, *((along(turn), 1.0, 1 + _SLACK) for turn in (*arc, middle))]
