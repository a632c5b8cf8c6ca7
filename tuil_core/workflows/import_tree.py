"""Brings a fitted scikit-learn tree in as a run, to view, step through, verify and export."""

from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from tuil_core.base.actions import ActionSpace, ContinuousActions, DiscreteActions
from tuil_core.base.arrays import Array
from tuil_core.base.dataset import Dataset
from tuil_core.base.errors import InputError, describe
from tuil_core.base.progress import drain
from tuil_core.base.schema import Schema
from tuil_core.base.settings import Settings
from tuil_core.demos.recordings import actions_seen
from tuil_core.fitting.cart import from_estimator
from tuil_core.runs import Run
from tuil_core.tree import Tree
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
    chosen = Settings.parse(settings)
    if chosen.env is not None:
        inputs = drain(load_inputs(chosen))
    elif rows is None:
        raise InputError("The tree needs something to step through.", "Pass env=..., or rows of features.")
    else:
        inputs = Inputs(chosen, _own_schema(model).renamed(chosen.feature_names, chosen.action_names), "table")
    with closing(inputs):
        tree = _convert(model, inputs.schema)
        data = None if rows is None else _rows(tree, rows, labels)
        problem = pose_problem(inputs, None if labels is None else data)
        data = data or problem.sampler.behaviour(tree, inputs.settings.samples)
        return save_tree(inputs, problem, tree, data, Path(out) if out else None)


def _own_schema(model: Any) -> Schema:
    names = getattr(model, "feature_names_in_", [f"obs_{index}" for index in range(model.n_features_in_)])
    if not hasattr(model, "classes_"):
        outputs = model.n_outputs_
        actions: ActionSpace = ContinuousActions(
            tuple(f"action_{index}" for index in range(outputs)), (), (-np.inf,) * outputs, (np.inf,) * outputs
        )
    elif model.classes_.dtype.kind in "iuf":
        actions = actions_seen(model.classes_)
    else:
        actions = DiscreteActions.named(*map(str, model.classes_))
    return Schema.of_vector(list(map(str, names)), actions)


def _convert(model: Any, schema: Schema) -> Tree:
    actions, names = schema.actions, list(map(str, getattr(model, "feature_names_in_", ())))
    if model.n_features_in_ != len(schema.features):
        message = f"The tree takes {model.n_features_in_} features, and the environment has {len(schema.features)}."
        raise InputError(message, f"They are {', '.join(schema.names[:12])}.")
    if set(names) == set(schema.names) and names != list(schema.names):
        raise InputError(
            "The tree was fitted with the features in another order.", f"Use {', '.join(schema.names[:12])}."
        )
    if hasattr(model, "classes_") == actions.continuous:
        wanted = "DecisionTreeRegressor" if actions.continuous else "DecisionTreeClassifier"
        raise InputError(f"These actions need a {wanted}.")
    try:
        values = None if actions.continuous else _values(model.classes_, actions)
        return Tree.from_json(schema, from_estimator(model, schema, classes=values).to_json())
    except (ValueError, OverflowError) as error:
        raise InputError(f"The tree does not fit the environment ({describe(error)}).") from error


def _values(labels: Any, actions: ActionSpace) -> Array:
    """Labels as action values. A word is an action's name, or else a class of the imported tree."""
    given = np.asarray(labels)
    if given.dtype.kind in "iuf":
        return given
    words, indices = np.unique(given.astype(str), return_inverse=True)
    named = all(word in actions.names for word in words)
    return np.array([actions.parse(word) for word in words] if named else actions.values[: len(words)])[indices]


def _rows(tree: Tree, rows: Any, labels: Any) -> Dataset:
    taken = tree.predict(rows := np.asarray(rows))
    try:
        known = taken if labels is None else _values(labels, tree.schema.actions)
        return Dataset.unweighted(*tree.schema.check(tree.schema.encode(rows), known))
    except (ValueError, IndexError) as error:
        raise InputError(f"The labels do not fit the rows ({describe(error)}).") from error
