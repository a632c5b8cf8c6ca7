"""Imitation at a ladder of sizes, fitting each whole tree to the costs. It gives `auto` its starts."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tuil_core.algorithms.bc import demonstrations
from tuil_core.algorithms.learner import Candidate, Learner
from tuil_core.algorithms.roll_in import RollIn
from tuil_core.fitting.data import Dataset
from tuil_core.fitting.reshape import extend, restructure
from tuil_core.fitting.tao import refine, total_loss
from tuil_core.settings import DEFAULT_MAX_NODES
from tuil_core.task import Task
from tuil_core.tree import Tree

ALWAYS_TRIED = 15
_LARGEST_UNASKED, _LARGEST_RESHAPED = 1_023, 63
_MISTAKE = 0.3  # what any mistake costs, beside the expert's own estimate, which has a mean of 1
_ROWS_FITTED = 12_000


def sizes(task: Task, default: int = _LARGEST_UNASKED) -> list[int]:
    """3, 5, 7, 9, 15, 31, 63, …, up to the limits."""
    settings = task.settings
    most = settings.max_nodes or default
    most = min(most - 1 + most % 2, most if settings.max_depth is None else 2 ** (settings.max_depth + 1) - 1)
    return [*(size for size in (3, 5, 7, 9, *(2**power - 1 for power in range(4, 17))) if size < most), most]


def imitate(task: Task) -> Iterator[Candidate]:
    """Without a size, it climbs the ladder until a tree reaches the expert's level or size stops helping."""
    settings, parts, ladder = task.settings, [_collect(task, None)], sizes(task)
    tree, best, stalled = None, -np.inf, 0
    for size in ladder:
        asked = settings.max_nodes and size == ladder[-1]
        rounds = settings.iterations if asked else 1 if settings.max_nodes else max(1, settings.iterations // 3)
        before = best
        for _ in range(rounds):
            data = Dataset.join(parts)
            tree = _fit(task, data.thinned(max(_ROWS_FITTED, 100 * size)), size, tree)
            parts.append(_collect(task, tree.simplified()))
            yield Candidate(tree, "imitate", data, len(data), 0.0)
            returns = task.validate(tree.simplified())
            best = max(best, returns.mean())
            if task.expert_level <= returns.min() == returns.max():
                return
        stalled = 0 if best > before else stalled + 1
        level = task.expert_level - 0.02 * abs(task.expert_level)
        near = best >= task.expert_level - task.expert_doubt
        faithful = (task.agreement(tree, parts[-1]) or 0) > 0.98 if tree else False
        enough = best >= level or (stalled and (near or faithful)) or stalled > 5
        if enough and not settings.max_nodes and size >= ALWAYS_TRIED:
            return


def explain(task: Task) -> Iterator[Candidate]:
    """For each size, the tree that agrees most with the expert on the expert's own states."""
    data, ladder, tree = demonstrations(task), sizes(task, DEFAULT_MAX_NODES), None
    for number, size in enumerate(ladder, start=1):
        tree = _fit(task, data, size, tree)
        yield Candidate(tree, "imitate", data, len(data), number / len(ladder), finalist=True)


def _collect(task: Task, tree: Tree | None) -> Dataset:
    observations, labels, values = RollIn(tree).visit(task, task.settings.samples)
    if values is None:
        return Dataset.unweighted(observations, labels)
    losses = (values.max(axis=1, keepdims=True) - values).astype(np.float64)
    costs = losses / (losses.mean() or 1) + _MISTAKE * (labels[:, None] != task.schema.actions.choices)
    return Dataset(observations, labels, costs.max(axis=1), costs)


def _fit(task: Task, data: Dataset, size: int, last: Tree | None) -> Tree:
    """The better of CART's tree and the last one, each grown to this size and then refined as a whole."""
    cart = replace(Learner(task).cart, max_nodes=size)
    starts = [cart.fit(data), *([extend(last, data, cart)] if last and size <= _LARGEST_RESHAPED else [])]
    refined = (refine(start, data, oblique=task.settings.splits == "oblique", passes=3) for start in starts)
    best = min(refined, key=lambda tree: total_loss(tree, data))
    return restructure(best, data, cart) if size <= _LARGEST_RESHAPED else best
