"""A tree of each size, where reading has a price. They grow a test at a time, and then shrink again."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from tuil_core.base.dataset import Dataset
from tuil_core.fitting.cart import Cart
from tuil_core.fitting.greedy import best_stump, with_its_best_split
from tuil_core.fitting.reshape import best_insertions, leaf_cuts, leaf_losses, refit
from tuil_core.fitting.tao import priced_loss, refine, total_loss
from tuil_core.tree import Leaf, Tree, TreeFamily

_TRIED = 2  # of each kind of change
_STEPWISE = 31  # nodes, beyond which sizes double
_PATIENCE = 4  # tests that may bring nothing before growth stops


def trees_by_size(cart: Cart, rows_for: Callable[[int], Dataset], promise: Callable[[Tree], float]) -> list[Tree]:
    """Up to the family's size, or until `promise` stops rising. Shrinking often beats the tree that grew to a size."""
    data, most = rows_for(_STEPWISE), cart.family.sizes(_STEPWISE)[-1]
    tree = greedy = cart.of_size(1).fit(data)
    best, promises = {1: tree}, [promise(tree)]
    for _ in range(min(most, _STEPWISE) // 2):
        greedy = with_its_best_split(greedy, data, cart)
        tree = _with_a_test_more(tree, data, cart, greedy)
        best[len(tree)] = tree
        promises.append(promise(tree))
        if max(promises[-_PATIENCE:]) < max(promises) or not total_loss(tree, data):
            break
    else:
        large = tree
        for size in (size for size in cart.family.sizes(most) if size > _STEPWISE):
            best[size] = large = refit(cart.of_size(size), rows_for(size), large)
            if promise(large) <= max(promises):
                break
            promises.append(promise(large))
    tree = _best_refined([tree, _afresh(len(tree), data, cart)], data, cart.family)
    while len(tree) > 3:
        tree = smaller(tree, data, cart.family)
        tree = best[len(tree)] = max(tree, best.get(len(tree), tree), key=promise)
    return list(best.values())


def larger(tree: Tree, data: Dataset, cart: Cart) -> Tree:
    """A small tree gains two tests and loses its least useful one, and a large one doubles, within the limits."""
    most = cart.family.sizes(_STEPWISE)[-1]
    if len(tree) > _STEPWISE:
        return refit(cart.of_size(min(2 * len(tree) + 1, most)), data, tree)
    size = min(len(tree) + 2, most)
    for _ in range(2):
        tree = _with_a_test_more(tree, data, cart)
    while len(tree) > size:
        tree = smaller(tree, data, cart.family)
    return _best_refined([tree, _afresh(size, data, cart)], data, cart.family)


def _afresh(size: int, data: Dataset, cart: Cart) -> Tree:
    """CART's tree of twice the size, refined and cut back. It can find tests that pay only together."""
    tree = cart.of_size(1).fit(data)
    for _ in range(size):
        tree = with_its_best_split(tree, data, cart)
    tree = refine(tree, data, cart.family, passes=1).simplified()
    while len(tree) > size:
        tree = leaf_cuts(tree, data)[0]
    return tree


def smaller(tree: Tree, data: Dataset, family: TreeFamily) -> Tree:
    """Some test with a leaf on one side gives way to its other side."""
    return _best_refined(leaf_cuts(tree, data)[:_TRIED], data, family)


def _with_a_test_more(tree: Tree, data: Dataset, cart: Cart, *rivals: Tree) -> Tree:
    """A costly leaf is split, or a test goes above some node, unless a rival does better."""
    cart = cart.of_size(len(tree) + 2)  # for a moment, a tree may outgrow the limit
    options = [
        *_splits(tree, data, cart),
        *([] if tree.schema.actions.continuous else best_insertions(tree, data, _TRIED)),
    ]
    legal = [option for option in options if cart.family.admits(option.nodes)]
    return _best_refined(legal, data, cart.family, *rivals) if legal else tree


def _best_refined(options: Iterable[Tree], data: Dataset, family: TreeFamily, *others: Tree) -> Tree:
    """The few that lose least, and any others, are refined a little, and the best of those fully."""

    def loss(tree: Tree) -> float:
        return priced_loss(tree, data, family)

    leading = dict.fromkeys([*sorted(options, key=loss)[:_TRIED], *others])
    refined = (refine(tree, data, family, passes=1) for tree in leading)
    return refine(min(refined, key=loss), data, family, passes=2)


def _splits(tree: Tree, data: Dataset, cart: Cart) -> Iterator[Tree]:
    """Where no single feature can serve a leaf's second action, a sum still may."""
    actions, leaves, losses = tree.schema.actions, tree.apply(data.observations), leaf_losses(tree, data, cart.family)
    for leaf in np.argsort(-losses)[: min(_TRIED + 1, np.count_nonzero(losses))].tolist():
        _, stump = best_stump(here := data.take(leaves == leaf), cart)
        wrong = here.take(here.losses(stump.act(here.observations), actions) > 0)
        if len(wrong) and len(stump) > len(stump.simplified()):
            stump = stump.with_node(2, Leaf.of(wrong.best_action(actions)))
        yield tree.with_subtree(leaf, refine(stump, here, cart.family, passes=1).nodes)
