"""What each column of a log is for. A name suggests a role, and where it could mislead, the values must agree."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError
from tuil_core.base.names import find, key, numbered, series, words
from tuil_core.demos import vocabulary as usual
from tuil_core.demos.column import Column
from tuil_core.demos.successors import find_successors
from tuil_core.demos.vocabulary import role_key, role_words, suffix

_NEARLY_ALL = 0.95
_MANY_ROWS, _COMPARED = 20, 2_000
_ENDS, LATER, _OF_ACTION = "marks where episodes end", "known only after the action", "describes the action"
_INFO = ("info",), ("infos",)
_MEASURE = re.compile(r"\{|[-+−$€£(]*\d[\d ']*([.,]\d|\D{0,4}$)")  # numbers with signs or units, which are no ids


@dataclass
class Roles:
    """`reasons` says why a column is no feature, and `doubts` why that cannot be told."""

    reasons: dict[Column, str] = field(default_factory=dict)
    doubts: dict[Column, str] = field(default_factory=dict)
    reward: Column | None = None
    step: Column | None = None
    clocks: list[Column] = field(default_factory=list)  # they count steps, rows or time
    suspects: list[Column] = field(default_factory=list)  # left out for a name that a feature may have too
    groups: list[Column] = field(default_factory=list)  # together they name a row's episode, or its environment
    ends: list[Column] = field(default_factory=list)
    goes_on: list[Column] = field(default_factory=list)
    starts: list[Column] = field(default_factory=list)
    successors: dict[Column, Column | None] = field(default_factory=dict)

    def unassigned(self, columns: Sequence[Column]) -> list[Column]:
        return [column for column in columns if column not in self.reasons]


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


def assign_roles(every: Sequence[Column], actions: Sequence[Column], features: Collection[Column] = ()) -> Roles:
    """`every` column stands in the log's order, and `features` are known to be such."""
    roles, first = Roles(), every.index(actions[0])
    taken = {*actions, *features}
    columns = [column for column in every if column not in taken]
    action = role_words(actions[0].name)[: -1 if numbered(actions[0].name) else None]
    _transition(roles, columns, terse=action[:1] == ("a",))
    is_log = bool(roles.reasons) or any(usual.NEXT & set(role_words(column.name)) for column in columns)
    decisions = is_log or "".join(action) in usual.ACTION  # and not any labelled table
    for column in roles.unassigned(columns):
        if reason := _bookkeeping(roles, column) or _outcome(column, action):
            roles.reasons[column] = reason
    behind = set(every[first:]) if decisions and roles.unassigned(every[:first]) else set()
    states = roles.unassigned([column for column in every if column not in actions])
    successors, doubtful = find_successors(states, behind if is_log else set())
    roles.successors = {later: now for later, now in successors.items() if later not in features}
    roles.reasons |= dict.fromkeys(roles.successors, "the next state")
    roles.doubts = {later: f"may hold the next value of {now.name}" for later, now in doubtful.items()}
    for column in roles.unassigned(columns) if decisions or successors else ():
        if column not in successors.values():
            _uncertain(roles, column, behind=column in behind, is_log=is_log or bool(successors))
    roles.reasons |= {column: column.aside for column in roles.unassigned(columns) if column.aside}
    return roles


def _transition(roles: Roles, columns: Sequence[Column], *, terse: bool) -> None:
    """The episode, the reward and the flags. In a table of `s, a, r, d`, single letters count."""
    marks = (usual.ENDS | {"d"} if terse else usual.ENDS, roles.ends), (usual.GOES_ON, roles.goes_on)
    for column in columns:
        word = role_key(column.name)
        flags = next((flags for keys, flags in (*marks, (usual.STARTS, roles.starts)) if word in keys), None)
        if flags is not None and flags_of(column) is not None:
            flags.append(column)
            roles.reasons[column] = _ENDS
        elif _names_episodes(column, word):
            roles.groups.append(column)
            roles.reasons[column] = "numbers the episodes"
        elif word in usual.REWARD or (word == "r" and (terse or words(column.name) == ("r", "t"))):
            roles.reward = roles.reward or column
            roles.reasons[column] = "the reward"


def _uncertain(roles: Roles, column: Column, *, behind: bool, is_log: bool) -> None:
    """Names that a feature may have too. `behind` says that the action stands between features and this column."""
    parts, word = role_words(column.name), role_key(column.name)
    if usual.EARLIER & set(parts) and word != "last":
        return
    ending = (usual.ENDS | usual.MAYBE_ENDS) & set(parts) if behind else word in ("term", "trunc")
    if word == "r" and not roles.reward and is_log and (behind or any(roles.successors.values())):
        roles.reward, roles.reasons[column] = column, "the reward"
    elif word == "r" and not roles.reward and (roles.ends or roles.successors):
        roles.doubts[column] = "may be the reward"
    elif is_log and (ending or (behind and word in ("mask", "masks"))) and flags_of(column) is not None:
        (roles.ends if ending else roles.goes_on).append(column)
        roles.reasons[column] = _ENDS
        roles.suspects += [column] * (not behind)
    elif (is_log or behind) and (reason := _aside(column)):
        roles.reasons[column] = reason
        roles.suspects += [column] * (reason == LATER and not behind)
    elif behind and _stem(column) in usual.MAYBE_OUTCOME:
        roles.doubts[column] = f"may be {LATER}"


def flags_of(column: Column) -> Array | None:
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


def _names_episodes(column: Column, word: str) -> bool:
    if word not in usual.EPISODE | usual.STREAM | usual.MAYBE_EPISODE or column.kind == "arrays":
        return False
    if not word.startswith("episode") and (values := column.numbers_if_any) is not None and (values % 1).any():
        return False
    codes = column.distinct[0]  # numbered as they first appear
    together = np.diff(codes, prepend=0).min() >= 0 and 0 < codes[-1] < len(codes) / 3
    return word in usual.EPISODE | usual.STREAM or bool(together)


def _bookkeeping(roles: Roles, column: Column) -> str:
    parts, word = role_words(column.name), role_key(column.name)
    outer = set() if usual.DURATION & set(parts) else {word, *parts[:1], *parts[-1:]}
    if column.kind == "empty":
        return "empty"
    if column.kind == "times":
        return "a timestamp"
    if not column.name or (parts[:1] == ("unnamed",) and numbered(column.name)):
        return "a row id"
    if word in usual.STEP and _counts(column, roles.groups):
        roles.step = roles.step or column
        roles.clocks.append(column)
        return "counts the steps"
    if _is_time(column, outer, roles.groups):
        roles.clocks += [column] * (column.numbers_if_any is not None)
        return "a timestamp"
    if word in usual.ROW or parts[-1:] in (("id",), ("uuid",)):
        counts = word in ("index", "idx", "id") and _counts(column, roles.groups)
        roles.clocks += [column] * counts
        return "a row id" if counts or _all_differ(column, least=2 if word in usual.ROW else _MANY_ROWS) else ""
    if column.kind == "words" and len(column.cells) >= _MANY_ROWS and len(column.distinct[1]) == 1:
        return "the same text in every row"
    is_text = column.kind == "words" and not all(_MEASURE.match(str(cell)) for cell in column.cells[:_MANY_ROWS])
    return "other text in every row" if is_text and _all_differ(column, least=_MANY_ROWS) else ""


def _outcome(column: Column, action: tuple[str, ...]) -> str:
    """Columns that are known only once the action is chosen."""
    parts = role_words(column.name)
    if usual.EARLIER & set(parts):
        return ""
    if parts[:1] == ("next",) and "".join(parts[1:]) in usual.ENDS | usual.ACTION:
        return LATER
    if role_key(column.name) in usual.RETURN or parts[-1:] in (("reward",), ("rewards",)):
        return LATER
    return _OF_ACTION if suffix(parts, action) in usual.ACTION_NUMBERS | usual.ACTION_NAMES else ""


def _aside(column: Column) -> str:
    """What a learning agent logs beside its transitions."""
    parts = role_words(column.name)
    if _stem(column) in usual.LATER or usual.REWARD & {*parts[:1], *parts[-1:]}:
        return LATER
    if _stem(column) in usual.POLICY or (suffix(parts, ("action",)) and "mask" not in parts):
        return _OF_ACTION
    return "not part of the state" if _stem(column) in usual.SETUP or parts[:1] in _INFO else ""


def _stem(column: Column) -> str:
    return (numbered(column.name) or (role_key(column.name),))[0]


def _is_time(column: Column, name: set[str], groups: Sequence[Column]) -> bool:
    """By the words at the ends of its name, and its values. A `date` of small numbers is a day of the month."""
    if role_key(column.name).startswith("timestamp"):
        return True
    if (values := column.numbers_if_any) is None or len(values) < 2:
        return False
    named, least = bool((usual.CLOCK | usual.STAMP) & name), values.min()
    if named and least > (2e4 if usual.STAMP & name else 1e9):  # days since 1900, or seconds since 1970
        return True
    if not named and not any(1e9 < least / unit < 2.5e9 for unit in (1, 1e3, 1e6, 1e9)):
        return False
    steps = np.diff(values)
    moves = np.count_nonzero(steps)
    if (steps.min() >= 0 or steps.max() <= 0) and moves >= min(len(steps), _MANY_ROWS) / 2:
        return named or bool(np.ptp(values) < least / 10)
    return named and bool(moves > len(steps) / 2) and _counts(column, groups)


def _by_episode(column: Column, groups: Sequence[Column]) -> tuple[Array, Array] | None:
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


def _all_differ(column: Column, least: int) -> bool:
    if column.kind not in ("numbers", "words") or len(column.cells) < least:
        return False
    values = column.numbers_if_any
    if values is not None and (values % 1).any():
        return False
    sample = column.cells[:_COMPARED].tolist()
    return len(set(map(str, sample))) == len(sample)
