"""What each column of a log is for. A name suggests a role, and where it could mislead, the values must agree."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from tuil_core.base.errors import InputError
from tuil_core.base.names import find, key, numbered, series
from tuil_core.demos import vocabulary as usual
from tuil_core.demos.column import Column
from tuil_core.demos.successors import find_successors
from tuil_core.demos.vocabulary import role_key, role_words

_NEARLY_ALL = 0.95
_MANY_ROWS, _COMPARED = 20, 2_000


@dataclass
class Roles:
    """`reasons` says why a column is no feature, and `doubts` why that cannot be told."""

    reasons: dict[Column, str] = field(default_factory=dict)
    doubts: dict[Column, str] = field(default_factory=dict)
    reward: Column | None = None
    step: Column | None = None
    groups: list[Column] = field(default_factory=list)  # together they name a row's episode, or its environment
    ends: list[Column] = field(default_factory=list)
    goes_on: list[Column] = field(default_factory=list)
    starts: list[Column] = field(default_factory=list)
    successors: dict[Column, Column | None] = field(default_factory=dict)


def find_actions(names: Sequence[str], label: str, own_names: Sequence[str] = ()) -> list[int]:
    """The column with that name, or those numbered after it. `own_names` are those of a continuous action's parts."""
    if found := find(label, names):
        if len(found) > 1:
            message = f"There are two columns called {names[found[0]]!r} and {names[found[1]]!r}."
            raise InputError(message, "Give each its own name, and name one with --action-column.", "action_column")
        return found
    if all(found_each := [find(part.strip(), names) for part in label.split(",")]):
        return [indices[0] for indices in found_each]
    keys, runs = [role_key(name) for name in names], series([" ".join(role_words(name)) for name in names])
    wanted = [key(label)]
    if label == "action":
        terse = "r" in keys or bool(usual.REWARD & set(keys)), "s" in keys or "s" in runs or "snext" in keys
        wanted += [*sorted(usual.ACTION), *["a"] * all(terse)]
    for word in wanted:
        if word in keys or word in runs:
            return [keys.index(word)] if word in keys else runs[word]
    parts = [find(name, names) or find(f"{label} {name}", names) for name in own_names if label == "action"]
    return [indices[0] for indices in parts] if all(parts) else []


def assign_roles(columns: Sequence[Column], actions: Sequence[Column], features: Collection[Column] = ()) -> Roles:
    """`features` are known to be such, and `columns` are the others beside the actions."""
    roles = Roles()
    _transition(roles, columns, terse=role_words(actions[0].name)[:1] == ("a",))
    rest = [column for column in columns if column not in roles.reasons]
    action = role_words(actions[0].name)
    action = action[:-1] if numbered(actions[0].name) else action
    is_log = bool(roles.reasons) or any(usual.NEXT & set(role_words(column.name)) for column in rest)
    for column in rest:
        if reason := _bookkeeping(roles, column) or _outcome(column, action, is_log=is_log):
            roles.reasons[column] = reason
    rest = [column for column in rest if column not in roles.reasons]
    roles.successors, doubtful = find_successors([*features, *rest])
    roles.successors = {later: now for later, now in roles.successors.items() if later not in features}
    roles.reasons |= dict.fromkeys(roles.successors, "the next state")
    roles.doubts = {later: f"may hold the next value of {now.name}" for later, now in doubtful.items()}
    _lone_r(roles, [column for column in rest if column not in roles.reasons])
    roles.reasons |= {column: column.aside for column in rest if column.aside and column not in roles.reasons}
    return roles


def _transition(roles: Roles, columns: Sequence[Column], *, terse: bool) -> None:
    """The episode, the reward and the flags. In a table of `s, a, r, d`, single letters count."""
    for column in columns:
        word = role_key(column.name)
        flags = (
            roles.ends if word in usual.ENDS or (terse and word == "d")
            else roles.goes_on if word in usual.GOES_ON
            else roles.starts if word in usual.STARTS
            else None
        )  # fmt: skip
        if flags is not None and is_flag(column):
            flags.append(column)
            roles.reasons[column] = "marks where episodes end"
        elif word in usual.EPISODE | usual.STREAM and _is_label(column, word):
            roles.groups.append(column)
            roles.reasons[column] = "numbers the episodes"
        elif word in usual.REWARD or (terse and word == "r"):
            roles.reward = roles.reward or column
            roles.reasons[column] = "the reward"


def flags_of(column: Column) -> "np.ndarray | None":
    """Whether each row is flagged, where the column holds only yes and no. An empty cell is no."""
    if column.kind == "arrays":
        single = column.cells.size == len(column.cells) and len(column.parts) == 1
        return flags_of(column.parts[0]) if single else None
    codes, texts = column.distinct
    meanings = dict.fromkeys(("0", "0.0", "false", "no", "n", "f", ""), False)
    meanings |= dict.fromkeys(("1", "1.0", "true", "yes", "y", "t"), True)
    if len(texts) > len(meanings) or not all(text.lower() in meanings for text in texts):
        return None
    return np.array([meanings[text.lower()] for text in texts])[codes]


def is_flag(column: Column) -> bool:
    return flags_of(column) is not None


def _is_label(column: Column, word: str) -> bool:
    """Whether it can name episodes. An `eps` of fractions is a measurement."""
    values = column.numbers_if_any
    return column.kind != "arrays" and (word.startswith("episode") or values is None or bool((values % 1 == 0).all()))


def _bookkeeping(roles: Roles, column: Column) -> str:
    parts, word = role_words(column.name), role_key(column.name)
    if column.kind == "empty":
        return "empty"
    if column.kind == "times" or (usual.STAMP & {word, *parts[:1], *parts[-1:]} and _is_stamp(column)):
        return "a timestamp"
    if not column.name or (parts[:1] == ("unnamed",) and numbered(column.name)):
        return "a row id"
    if word in usual.STEP and _counts(column, roles.groups):
        roles.step = roles.step or column
        return "counts the steps"
    if (usual.CLOCK | usual.STAMP) & {*parts[:1], *parts[-1:]} and _runs_forward(column, roles.groups):
        return "a timestamp"
    named_id = word in usual.ROW or parts[-1:] in (("id",), ("uuid",))
    if (named_id or column.kind == "words") and _all_differ(column, least=2 if word in usual.ROW else _MANY_ROWS):
        return "a row id" if named_id else "other text in every row"
    return "a row id" if word in ("index", "idx", "id") and _counts(column, roles.groups) else ""


def _outcome(column: Column, action: tuple[str, ...], *, is_log: bool) -> str:
    """Columns that are known only once the action is chosen."""
    parts, word = role_words(column.name), role_key(column.name)
    stem = (numbered(column.name) or (word,))[0]
    if usual.EARLIER & set(parts) or "mask" in parts:
        return ""
    if parts[:1] == ("next",) and "".join(parts[1:]) in usual.ENDS | usual.ACTION | usual.REWARD:
        return "known only after the action"
    if is_log and (stem in usual.LATER or usual.REWARD & {*parts[:1], *parts[-1:]}):
        return "known only after the action"
    echoes = (
        parts[: len(action)] == action and "".join(parts[len(action) :]) in usual.ACTION_NUMBERS | usual.ACTION_NAMES
    )
    if echoes or (is_log and (stem in usual.POLICY or (parts[:1] == ("action",) and len(parts) > 1))):
        return "describes the action"
    return "not part of the state" if is_log and (word in usual.SETUP or parts[:1] in (("info",), ("infos",))) else ""


def _lone_r(roles: Roles, columns: Sequence[Column]) -> None:
    """An `r` is the reward if it alone has no next value. In another log with no reward, it may be."""
    lone = [column for column in columns if role_key(column.name) == "r" and column not in roles.successors.values()]
    if roles.reward or len(lone) != 1:
        return
    if roles.successors and (None not in roles.successors.values() or any(c.kind == "arrays" for c in columns)):
        roles.reward, roles.reasons[lone[0]] = lone[0], "the reward"
    elif roles.ends or roles.successors:
        roles.doubts[lone[0]] = "may be the reward"


def _is_stamp(column: Column) -> bool:
    """A `date` of small numbers is a day of the month, and `days_to_date` a duration."""
    values = column.numbers_if_any
    return role_key(column.name).startswith("timestamp") or (values is not None and values.min() > 2e4)


def _by_episode(column: Column, groups: Sequence[Column]) -> "tuple[np.ndarray, np.ndarray] | None":
    """Its numbers with each episode's rows together, and whether each but the first shares the episode before."""
    if (values := column.numbers_if_any) is None or len(values) < 2:
        return None
    if not groups:
        return values, np.ones(len(values) - 1, dtype=bool)
    codes = np.array([group.distinct[0] for group in groups])
    order = np.lexsort(codes)
    return values[order], (np.diff(codes[:, order]) == 0).all(axis=0)


def _counts(column: Column, groups: Sequence[Column]) -> bool:
    """Whether it goes up by steps, or starts again, from row to row. Within episodes, the rows may be shuffled."""
    if (found := _by_episode(column, groups)) is None:
        return False
    values, same = found
    steps = np.diff(values)
    restarts = (values[1:] == values.min()) | ~same
    if (restarts | (steps > 0)).mean() >= _NEARLY_ALL and not (restarts.all() and values.max() > values.min() + 1):
        return bool((steps > 0).any() or not same.any())
    if not groups:  # several environments may log each step
        return bool((steps >= 0).all() or len(np.unique(values)) == len(values) == np.ptp(values) + 1)
    episodes = np.cumsum(np.append(0, ~same))
    return bool(same.any() and (np.diff(values[np.lexsort((values, episodes))])[same] == 1).mean() >= _NEARLY_ALL)


def _runs_forward(column: Column, groups: Sequence[Column]) -> bool:
    """Whether it rises like a clock, or has the size of seconds since 1970."""
    if (values := column.numbers_if_any) is None or len(values) < 2:
        return False
    steps = np.diff(values)
    steady = (steps.min() >= 0 or steps.max() <= 0) and np.count_nonzero(steps) >= min(len(steps), _MANY_ROWS) / 2
    return bool(values.min() > 1e9 or steady or (np.count_nonzero(steps) > len(steps) / 2 and _counts(column, groups)))


def _all_differ(column: Column, least: int) -> bool:
    if column.kind not in ("numbers", "words") or len(column.cells) < least:
        return False
    values = column.numbers_if_any
    if values is not None and (values % 1).any():
        return False
    sample = column.cells[:_COMPARED].tolist()
    return len(set(map(str, sample))) == len(sample)
