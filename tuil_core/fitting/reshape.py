"""Changes to a tree's shape that lower its cost, which refining its nodes one by one cannot make."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.dataset import Dataset
from tuil_core.fitting.cart import Cart
from tuil_core.fitting.tao import priced_loss, refine, threshold_after, total_loss
from tuil_core.tree import Leaf, Test, Tree, TreeFamily

_MOVES, _TRIED = 6, 3
_LARGEST_RESHAPED = 63


def refit(cart: Cart, data: Dataset, last: Tree | None) -> Tree:
    """The better of CART's tree and the last one, each grown to this size and then refined as a whole."""
    family, small = cart.family, (cart.family.max_nodes or 0) <= _LARGEST_RESHAPED
    starts = [cart.fit(data), *([extend(last, data, cart)] if last and small else [])]
    best = min(
        (refine(start, data, family, passes=3) for start in starts), key=lambda tree: priced_loss(tree, data, family)
    )
    return restructure(best, data, cart) if small else best


def extend(tree: Tree, data: Dataset, cart: Cart) -> Tree:
    """Split the costliest leaves, one after another, up to the limits."""
    for _ in range(((cart.family.max_nodes or 0) - len(tree)) // 2):
        if not (losses := leaf_losses(tree, data, cart.family)).any():
            break
        here = data.take(tree.apply(data.observations) == (worst := int(losses.argmax())))
        tree = tree.with_subtree(worst, cart.of_size(3).fit(here).nodes)
    return tree


def leaf_losses(tree: Tree, data: Dataset, family: TreeFamily) -> Array:
    """For each node, what the rows that end there lose, or 0 where it may not be split."""
    losses = data.losses(tree.act(data.observations), tree.schema.actions)
    return np.bincount(tree.apply(data.observations), losses, len(tree)) * (np.array(tree.depths) < family.deepest)


def restructure(tree: Tree, data: Dataset, cart: Cart) -> Tree:
    """Trade the least useful test for a new one above any node, with a leaf on its other side, while that pays."""
    if tree.schema.actions.continuous or len(tree) < 3:
        return tree
    data, loss = data.with_costs(tree.schema.actions), total_loss(tree, data)
    order = np.argsort(data.observations.T, axis=1)
    for _ in range(_MOVES):
        grown = best_insertions(tree, data, _TRIED, order)
        trimmed = (new if len(new) <= (cart.family.max_nodes or 0) else leaf_cuts(new, data)[0] for new in grown)
        legal = [new for new in trimmed if cart.family.admits(new.nodes) and new != tree]
        best = min(legal, key=lambda new: total_loss(new, data), default=tree)
        best = refine(best, data, replace(cart.family, oblique=False), passes=1)
        if (lower := total_loss(best, data)) >= 0.998 * loss:
            break
        tree, loss = best, lower
    return tree


def best_insertions(tree: Tree, data: Dataset, count: int, order: Array | None = None) -> list[Tree]:
    """The trees that save most by one new test above a node. `order` sorts the rows by each feature."""
    order = np.argsort(data.observations.T, axis=1) if order is None else order
    return [new for _, new in sorted(_insertions(tree, data, order), key=lambda item: -item[0])[:count]]


def _insertions(tree: Tree, data: Dataset, order: Array) -> Iterator[tuple[float, Tree]]:
    """For each node, the most that one new test and leaf above it can save."""
    assert data.costs is not None
    schema, leaves = tree.schema, tree.apply(data.observations)
    savings = np.ascontiguousarray((data.losses(tree.act(data.observations), schema.actions)[:, None] - data.costs).T)
    waiting = [(0, order)]
    while waiting:
        index, rows = waiting.pop()
        if rows.shape[1] < 2:
            continue
        best = (0.0, 0, 0.0, 0, 0)
        for feature, ranked in enumerate(rows):
            values, sums = data.observations[ranked, feature], savings.take(ranked, axis=1).cumsum(axis=1)
            if len(cuts := np.flatnonzero(values[:-1] < values[1:])):
                sides = np.array([sums[:, cuts], sums[:, -1:] - sums[:, cuts]])
                side, action, cut = map(int, np.unravel_index(sides.argmax(), sides.shape))
                threshold = threshold_after(values, cuts[cut], schema.features[feature].integer)
                best = max(best, (sides[side, action, cut], feature, threshold, side, action))
        saved, feature, threshold, side, action = best
        if saved > 0:
            branches = [(Leaf(schema.actions.values[action]),), tree.subtree(index)]
            test = Test.on(feature, threshold)
            yield saved, tree.with_subtree(index, (test, *branches[side], *branches[1 - side]))
        if isinstance(tree.nodes[index], Test):
            true, false = tree.children(index)
            left = leaves[rows] < false
            waiting += [(true, rows[left].reshape(len(rows), -1)), (false, rows[~left].reshape(len(rows), -1))]


def leaf_cuts(tree: Tree, data: Dataset) -> list[Tree]:
    """The tree less each leaf and the test above it. Those whose states lose least in the other branch come first."""
    leaves = tree.apply(data.observations)

    def cut(leaf: int) -> tuple[float, Tree]:
        parent, here = tree.parents[leaf], data.take(leaves == leaf)
        smaller = tree.with_subtree(parent, tree.subtree(sum(tree.children(parent)) - leaf))
        return total_loss(smaller, here) - total_loss(tree, here), smaller

    losses = {new: loss for loss, new in (cut(leaf) for leaf, _ in tree.leaves())}
    return sorted(losses, key=losses.__getitem__)
