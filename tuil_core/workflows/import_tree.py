"""Brings a fitted scikit-learn tree in as a run, to view, step through, verify and export."""

from contextlib import closing
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from tuil_core.base.actions import ActionSpace, ContinuousActions, DiscreteActions
from tuil_core.base.dataset import Dataset
from tuil_core.base.errors import InputError, describe
from tuil_core.base.frames import features_of, named_columns
from tuil_core.base.names import by_name, listed
from tuil_core.base.progress import drain
from tuil_core.base.schema import Schema
from tuil_core.base.settings import OF_TABLES, Settings
from tuil_core.fitting.cart import from_estimator
from tuil_core.runs import Run
from tuil_core.tree import Leaf, Node, Test, Tree, float32_below
from tuil_core.tree.transfer import action_in, sources_of
from tuil_core.workflows.assembly import save_tree
from tuil_core.workflows.inputs import Inputs, load_inputs, pose_problem


def import_tree(
    model: Any, rows: Any = None, labels: Any = None, *, out: str | PathLike[str] | None = None, **settings: Any
) -> Run:
    """Save a `DecisionTreeClassifier` or `DecisionTreeRegressor` as a run.

    Give `env=`, or `rows` of features to step through, with their true `labels` if known. Other keywords are
    those of `train`: `expert=` adds agreement, and `feature_names=` and `action_names=` add names.
    """
    classes = getattr(model, "classes_", None)
    if not hasattr(model, "tree_") or isinstance(classes, list):
        raise InputError(f"{type(model).__name__} is not a fitted scikit-learn tree with one label.", "Fit one first.")
    chosen, tree = Settings.parse(settings), _own_tree(model, rows)
    if chosen.demos or any(getattr(chosen, name) != getattr(Settings, name) for name in OF_TABLES):
        raise InputError("import_tree takes its table as rows and labels.", "Leave out demos and its settings.")
    if chosen.env is not None:
        inputs = drain(load_inputs(chosen))
    elif rows is None:
        raise InputError("The tree needs something to step through.", "Pass env=..., or rows of features.")
    else:
        inputs = Inputs(chosen, tree.schema.renamed(chosen.feature_names, chosen.action_names), "table")
    with closing(inputs):
        data = None if rows is None else _rows(tree, rows, labels)
        tree, data = (
            _in_environment(tree, data, inputs.schema) if inputs.pool else (Tree(inputs.schema, tree.nodes), data)
        )
        problem = pose_problem(inputs, None if labels is None else data)
        data = data or problem.sampler.behaviour(tree, inputs.settings.samples)
        return save_tree(inputs, problem, tree, data, Path(out) if out else None)


def _own_tree(model: Any, rows: Any) -> Tree:
    """Under the names that it was fitted with, or else those of the rows."""
    count, outputs = model.n_features_in_, model.n_outputs_
    names = list(getattr(model, "feature_names_in_", [name for name, _ in named_columns(rows) or ()]))
    if len(names) != count or all(name.isdecimal() for name in names):
        names = [f"obs_{index}" for index in range(count)]
    classes = getattr(model, "classes_", None)
    if classes is None:
        actions: ActionSpace = ContinuousActions(
            tuple(f"action_{index}" for index in range(outputs)), (), (-np.inf,) * outputs, (np.inf,) * outputs
        )
    elif classes.dtype.kind == "b":
        actions = DiscreteActions(tuple(map(str, classes)), tuple(map(int, classes)))
    elif classes.dtype.kind in "iuf":
        actions = DiscreteActions.numbered(classes)
    else:
        actions = replace(DiscreteActions.named(*map(str, classes)), labels=tuple(map(str, classes)))
    schema = Schema.of_vector(list(map(str, names)), actions)
    try:
        return Tree.from_json(schema, from_estimator(model, schema, classes=actions.choices).to_json())
    except (ValueError, OverflowError) as error:
        raise InputError(f"The tree cannot be imported ({describe(error)}).") from error


def _in_environment(tree: Tree, data: Dataset | None, target: Schema) -> tuple[Tree, Dataset | None]:
    """The tree and its rows, with the environment's order of features and its values of actions."""
    own = tree.schema
    named = sum(source is not None for source in by_name(target.features, own.names))
    if len(own.features) != len(target.features) and (data or named < len(own.features)):
        message = f"The tree takes {len(own.features)} features, and the environment has {len(target.features)}."
        raise InputError(message, f"They are {listed(target.names)}.")
    if own.actions.continuous != target.actions.continuous:
        wanted = "DecisionTreeRegressor" if target.actions.continuous else "DecisionTreeClassifier"
        raise InputError(f"These actions need a {wanted}.")
    sources = sources_of(own, target)

    def converted(node: Node) -> Node:
        if isinstance(node, Leaf):
            return Leaf(action_in(target.actions, node.action, own.actions))
        column, factor = sources[node.terms[0][0]]
        return Test.on(column, float32_below(node.threshold / factor))

    if data:
        columns, factors = zip(*sources, strict=True)
        observations = (data.observations / factors)[:, np.argsort(columns)].astype(np.float32)
        labels = data.labels
        if not own.actions.continuous:
            values = [action_in(target.actions, value, own.actions) for value in own.actions.values]
            labels = np.array(values)[own.actions.index(labels)]
        data = Dataset.unweighted(observations, labels)
    return Tree(target, tuple(map(converted, tree.nodes))), data


def _rows(tree: Tree, rows: Any, labels: Any) -> Dataset:
    schema, actions = tree.schema, tree.schema.actions
    predicted = tree.predict(rows)
    given = np.asarray(predicted if labels is None else labels)
    try:
        values = np.array([actions.labels.index(str(word)) for word in given.ravel()]) if actions.labels else given
        return Dataset.unweighted(*schema.check(features_of(schema, rows), values))
    except (ValueError, IndexError) as error:
        raise InputError(f"The labels do not fit the rows and the tree's classes ({describe(error)}).") from error
