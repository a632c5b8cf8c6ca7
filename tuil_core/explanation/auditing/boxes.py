"""Short rules for where something happens: a range on each of a few features or weighted sums."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from tuil_core.base.actions import DiscreteActions
from tuil_core.base.arrays import Array
from tuil_core.base.dataset import Dataset
from tuil_core.base.schema import Schema
from tuil_core.fitting.cart import Cart
from tuil_core.tree import Terms, Test, TreeFamily, float32
from tuil_core.tree.region import EVERYTHING, Region, contains
from tuil_core.tree.text import exact, expression

_MOST_RANGES, _MOST_FEATURES = 4, 16
_GUIDE_NODES, _STARTS, _SWEEPS = 63, 4, 3
_WORTH_A_BOUND, _WORTH_A_DIGIT = 0.04, 0.01  # shares of a box's score


class Boxes:
    """Searches these states for boxes in which the `hits` are dense. A box's score is its hits less its misses."""

    def __init__(self, schema: Schema, states: Array, hits: Array, sums: Sequence[Terms] = ()) -> None:
        rows, self.counts = np.unique(np.column_stack([states, hits]), axis=0, return_counts=True)
        self.schema, self.states, self.hits, self.sums = schema, rows[:, :-1], rows[:, -1] > 0, sums
        self.weights = 1 + np.log(self.counts)  # or one state that an agent is stuck in would outweigh all others
        dense = (1 + np.average(self.hits, weights=self.weights)) / 2  # common hits have to be denser to count
        self.worth = self.weights * (self.hits - dense)
        self.fewest = max(3, len(hits) // 1_000)  # hits in a box

    def best(self, most: int) -> Iterator[Region]:
        """Each box is scored on the hits that the earlier ones leave."""
        if self.counts[self.hits].sum() < self.fewest:
            return
        starts = self._guide()
        columns = list(dict.fromkeys(terms for start in starts for terms in start))[:_MOST_FEATURES]
        for _ in range(most):
            starts.sort(key=self._score, reverse=True)
            boxes = [self.polished(start, columns) for start in starts[:_STARTS] if self._score(start) > 0]
            box = max(boxes, key=lambda box: self._score(box) * (1 - _WORTH_A_BOUND) ** _bounds(box), default={})
            inside = contains(box, self.states)
            if not box or self.counts[inside & (self.worth > 0)].sum() < self.fewest:
                return
            yield box
            self.worth = np.where(inside, -np.abs(self.worth), self.worth)

    def _score(self, box: Region) -> float:
        return float(self.worth[contains(box, self.states)].sum())

    def _guide(self) -> list[Region]:
        """The leaves of a CART tree, which finds a small box even where no single feature shows it."""
        columns = [*(Test.on(feature, 0).terms for feature in range(len(self.schema.features))), *self.sums]
        values = np.column_stack([self.states, *(Test(terms, 0).total(self.states) for terms in self.sums)])
        schema = Schema.of_vector(list(map(str, range(len(columns)))), DiscreteActions.named("miss", "hit"))
        data = Dataset(values.astype(np.float32), self.hits.astype(np.int64), self.weights)
        tree = Cart(TreeFamily(schema, _GUIDE_NODES)).fit(data)
        regions = (region for _, leaf, region in tree.leaf_regions() if leaf.action)
        return [{columns[terms[0][0]]: bounds for terms, bounds in region.items()} for region in regions]

    def polished(self, box: Region, columns: Sequence[Terms] = ()) -> Region:
        """The best box nearby that is short to write. Each range in turn moves to its best, given the others."""
        for _ in range(_SWEEPS):
            before = box
            for terms in dict.fromkeys([*box, *columns]):
                others = _without(box, terms)
                bounds = self._best_range(terms, contains(others, self.states))
                box = others if bounds == EVERYTHING else others | {terms: bounds}
            while len(box) > _MOST_RANGES:
                box = max((_without(box, terms) for terms in box), key=self._score)
            if box == before:
                break
        for terms in box:
            box = self._rounded(self._rounded(box, terms, 0), terms, 1)
        return dict(sorted(box.items(), key=lambda item: (len(item[0]), item[0])))

    def _best_range(self, terms: Terms, rows: Array) -> tuple[float, float]:
        values, index = np.unique(Test(terms, 0).total(self.states[rows]), return_inverse=True)
        totals = np.concatenate([[0], np.bincount(index, self.worth[rows]).cumsum()])
        price = _WORTH_A_BOUND * (totals - np.minimum.accumulate(totals)).max()
        if not price > 0:
            return EVERYTHING
        lower, upper = totals + price, totals - price
        lower[0], upper[-1] = totals[0], totals[-1]
        last = int((upper - np.minimum.accumulate(lower)).argmax())
        cuts = [-math.inf, *((values[:-1] + values[1:]) / 2).tolist(), math.inf]
        return cuts[int(lower[: last + 1].argmin())], cuts[last]

    def _rounded(self, box: Region, terms: Terms, end: int) -> Region:
        """With as few digits in one bound as keep the score."""
        bound, enough = box[terms][end], (1 - _WORTH_A_DIGIT) * self._score(box)
        if math.isinf(bound):
            return box
        whole = len(terms) == 1 and self.schema.features[terms[0][0]].integer
        for value in [math.floor(bound)] if whole else [0, *(float(f"{bound:.{digits}g}") for digits in range(1, 9))]:
            bounds = (float32(value), box[terms][1]) if end == 0 else (box[terms][0], float32(value))
            if self._score(rounded := box | {terms: bounds}) >= enough:
                return rounded
        return box


def _without(box: Region, terms: Terms) -> Region:
    return {other: bounds for other, bounds in box.items() if other != terms}


def _bounds(box: Region) -> int:
    return int(np.isfinite(list(box.values())).sum())


def named_ranges(box: Region, schema: Schema) -> dict[str, tuple[float | None, float | None]]:
    def plain(bound: float) -> float | None:
        return None if math.isinf(bound) else float(exact(bound))

    return {expression(Test(terms, 0), schema): (plain(low), plain(high)) for terms, (low, high) in box.items()}
