"""A log's actions: what kind they are, and which number each word stands for."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tuil_core.base.actions import MAX_ACTIONS, ActionSpace, ContinuousActions, DiscreteActions
from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError
from tuil_core.base.names import find, listed, look_up, numbered
from tuil_core.demos.column import Apart, Column
from tuil_core.demos.vocabulary import ACTION_NAMES, ACTION_NUMBERS, role_words, suffix

MOST_CLASSES = 16  # more whole numbers than this may as well be a quantity
_ROUNDING = 1e-3  # the share of its range by which a printed action may pass a bound
_EXACT = 2**53


def pair_up(action: Column, others: Sequence[Column], *, recorded: bool) -> tuple[Column, Column | None]:
    """The column of the actions' values and that of their names, where a log has both."""
    stem = role_words(action.name)
    for other in others:
        ending = suffix(role_words(other.name), stem)
        if ending in ACTION_NUMBERS and (recorded or action.kind == "words"):
            values, names = other, action
        elif ending in ACTION_NAMES and other.kind == "words":
            values, names = action, other
        else:
            continue
        if (numbers := values.numbers_if_any) is None or (numbers % 1).any():
            continue
        _, firsts, inverse = np.unique(numbers, return_index=True, return_inverse=True)
        codes, texts = names.distinct
        if len(firsts) > len(texts):
            return (values if recorded else action), None
        differs = np.array(texts, dtype=object)[codes] != np.array(texts, dtype=object)[codes[firsts]][inverse]
        if differs.any():
            row = differs.argmax()
            what = f"holds {texts[codes[row]]!r} for {values.name} {numbers[row]:g}, unlike the rows above"
            raise names.fault(row, what, f"Correct it, or pass --ignore {other.name}.")
        return values, names
    return action, None


def own_actions(
    columns: Sequence[Column], names: Column | None, kind: str | None, apart: Apart
) -> tuple[ActionSpace, Array]:
    """The actions of a log that comes with no environment. `kind` is the user's word on them."""
    first, titles = columns[0], tuple(column.name for column in columns)
    if len(columns) > 1 and kind == "discrete":
        message = f"A discrete action has one column, and here there are {listed(titles)}."
        raise InputError(message, "Name one with --action-column.", "action_type")
    numeric = first.kind in ("numbers", "flags") and (kind != "discrete" or first.numbers_if_any is not None)
    if len(columns) == 1 and not numeric and kind != "continuous":
        return _words(first, apart, literal=kind == "discrete")
    try:
        values = np.column_stack([column.numbers for column in columns])
    except InputError as error:
        words = " If the labels are words, pass --action-type discrete." * (kind is None and len(columns) == 1)
        raise InputError(error.message, error.hint + words, "demos") from error
    distinct, firsts = np.unique(values[:, 0], return_index=True)
    whole = bool((distinct % 1 == 0).all() and np.abs(distinct).max() < _EXACT)
    vector = len(columns) > 1 or (first.part_of is None and numbered(first.name) == ("action", 0))
    if kind == "continuous" or (kind is None and (vector or not whole)):
        return _quantities(columns, values), values
    if len(distinct) > (MAX_ACTIONS if kind or names else MOST_CLASSES):
        message = f"{first.origin.title} has {len(distinct):,} different numbers in the column {first.name}."
        hint = "Say what they are with --action-type continuous (a quantity) or --action-type discrete (classes)."
        raise InputError(message, f"tuil takes {MAX_ACTIONS:,} classes." if kind else hint, "action_type")
    if not whole:
        space = DiscreteActions.named(*map(str, distinct.tolist()))
        return replace(space, labels=tuple(map(float, distinct.tolist()))), np.searchsorted(distinct, values[:, 0])
    if names or first.kind == "flags":
        codes, texts = (names or first).distinct
        return DiscreteActions(tuple(texts[code] for code in codes[firsts]), tuple(map(int, distinct))), values
    return DiscreteActions.numbered(distinct.tolist(), _stem(first)), values


def _stem(column: Column) -> str:
    """What to call the actions in this column, or in the arrays that it came from."""
    name = column.part_of or column.name
    return "action" if name in ("acts", "actions") else name


def _words(column: Column, apart: Apart, *, literal: bool) -> tuple[ActionSpace, Array]:
    codes, words = column.words(literal=literal, flag="--action-type discrete", apart=apart)
    if all(re.fullmatch(r"action_(0|-?[1-9]\d{0,14})", word) for word in words):  # tuil's names for plain numbers
        values = np.array([int(word.removeprefix("action_")) for word in words])
        return DiscreteActions.numbered(sorted(values.tolist())), values[codes]
    return replace(DiscreteActions.named(*words), labels=words), codes


def _quantities(columns: Sequence[Column], values: Array) -> ActionSpace:
    low, high = values.min(axis=0).astype(np.float64), values.max(axis=0).astype(np.float64)
    grain = np.spacing(np.maximum(-low, high).astype(np.float32))
    if (coarse := (high > low) & (grain > 0.01 * (high - low))).any():
        message = f"float32 cannot tell apart the values of the column {columns[coarse.argmax()].name}."
        raise InputError(message, "Subtract their common part, or pass --action-type discrete.", "demos")
    bounds = (tuple(bound.astype(np.float32).tolist()) for bound in (low, high))
    names = (f"{_stem(column)}_{index}" if column.part_of else column.name for index, column in enumerate(columns))
    return ContinuousActions(tuple(names), (), *bounds)


def known_actions(columns: Sequence[Column], names: Column | None, space: ActionSpace, *, closed: bool) -> Array:
    """A log's actions in a given space. Those that it lacks are refused if it is `closed`, and else match nothing."""
    first = columns[0]
    if len(columns) != space.width:
        found = listed([column.name for column in columns])
        message = f"An action has {space.width} number(s), and {first.origin.title} has {len(columns)}: {found}."
        raise InputError(message, "Check --env and --action-column.", "demos")
    if space.continuous:
        return _in_range(columns, space, closed=closed)
    if space.labels or first.kind == "words":
        return _by_word(names or first, space, closed=closed)
    legal = space.permits(values := first.numbers)
    if closed and not legal.all():
        hint = f"The actions are {listed(list(map(str, space.values)))}."
        raise first.fault(legal.argmin(), f"holds {values[legal.argmin()]:g}, which is no action", hint)
    if names:
        _check_names(names, values, space)
    return np.where(legal, values, space.values[-1] + 1)


def _check_names(names: Column, values: Array, space: ActionSpace) -> None:
    """A name that the environment knows must stand beside the environment's own number for it."""
    codes, texts = names.distinct
    for code, text in enumerate(texts):
        row = (codes == code).argmax()
        if (index := look_up(text, space.names)) is not None and space.values[index] != values[row]:
            what = f"holds {text!r} beside the number {values[row]:g}, but that action is {space.values[index]}"
            raise names.fault(row, what, "Correct the table, or leave one of the two columns out with --ignore.")


def _by_word(column: Column, space: ActionSpace, *, closed: bool) -> Array:
    codes, texts = column.distinct
    spellings = [list(map(str, space.labels)), space.names, [f"action_{value}" for value in space.values]]
    if space.labels and column.numbers_if_any is not None and not isinstance(space.labels[0], str):
        texts = [str(float(text)) for text in texts]
    values = []
    for code, text in enumerate(texts):
        indices = [index for known in spellings if (index := look_up(text, known)) is not None]
        if not indices and (closed or not text):
            hint = f"The actions are {listed(space.names)}. Give your own words for them with --action-names."
            raise column.fault((codes == code).argmax(), f"holds {text[:40]!r}, which is no action", hint)
        values.append(space.values[indices[0]] if indices else space.values[-1] + 1)
    if min(values) > space.values[-1]:
        raise column.fault(
            0, f"holds {texts[0][:40]!r}, and none of the tree's actions", f"They are {listed(space.names)}."
        )
    return np.array(values)[codes]


def _in_range(columns: Sequence[Column], space: ActionSpace, *, closed: bool) -> Array:
    named = [find(name, [column.name for column in columns]) for name in space.names]
    if all(len(found) == 1 for found in named):
        columns = [columns[index] for (index,) in named]
    values = np.column_stack([column.numbers for column in columns]).astype(np.float64)
    if not closed:
        return values
    if (beyond := np.abs(values - space.clip(values)) > _ROUNDING * space.span).any():
        row, part = np.argwhere(beyond)[0]
        what = f"holds {values[row, part]:g}, outside {space.low[part]:g} to {space.high[part]:g}"
        raise columns[part].fault(row, what, "Rescale or clip the actions of such rows, or check --env.")
    return space.clip(values)
