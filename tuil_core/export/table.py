"""A decision table as CSV: a row for each leaf, and two bounds for each feature or weighted sum, with any words."""

import math

import numpy as np

from tuil_core.base.spreadsheet import to_csv
from tuil_core.export import Export
from tuil_core.tree import Test
from tuil_core.tree.region import EVERYTHING
from tuil_core.tree.text import exact, expression


def render(export: Export) -> str:
    tree, schema = export.tree, export.tree.schema
    actions, sums = schema.actions, sorted({test.terms for _, test in tree.tests()})
    bounds = [f"{expression(Test(terms, 0), schema, exact)} {side}" for terms in sums for side in (">", "<=")]
    worded = [
        (terms, schema.features[at])
        for terms in sums
        if (at := Test(terms, 0).feature) is not None and schema.features[at].worded
    ]
    outcomes = actions.names if actions.continuous else ("action", "action_value")
    rows: list[list[object]] = [["leaf", *bounds, *(f"{feature.name} is" for _, feature in worded), *outcomes]]
    for index, leaf, region in tree.leaf_regions():
        limits = (limit for terms in sums for limit in region.get(terms, EVERYTHING))
        cells = [np.float32(limit) if math.isfinite(limit) else "" for limit in limits]
        action = leaf.action
        outcome = [actions.describe(action), action] if isinstance(action, int) else list(map(np.float32, action))
        ranges = ((region.get(terms, EVERYTHING), feature.labels) for terms, feature in worded)
        words = [
            " or ".join(word for n, word in enumerate(labels) if low < n <= high) for (low, high), labels in ranges
        ]
        rows.append([index, *cells, *words, *outcome])
    return to_csv(rows)
