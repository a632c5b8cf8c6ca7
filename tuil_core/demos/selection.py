"""Which of a log's columns may be features: by their roles, unless `--features` and `--ignore` say otherwise."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError, shell_line, suggest
from tuil_core.base.names import find, listed, numbered
from tuil_core.demos.column import Column
from tuil_core.demos.episodes import Order
from tuil_core.demos.evidence import depends_on
from tuil_core.demos.request import Request
from tuil_core.demos.roles import LATER, Roles


class Selection:
    """A column of arrays is spread out in `columns` if the user named one of its numbers."""

    def __init__(self, columns: Sequence[Column], request: Request) -> None:
        stems = {parts[0] for name in (*request.features, *request.ignore) if (parts := numbered(name))}
        spread = (column.parts if any(find(stem, [column.name]) for stem in stems) else [column] for column in columns)
        self.columns, self.origin = [part for parts in spread for part in parts], columns[0].origin
        self.chosen, self.ignored = self._named(request.features, "features"), self._named(request.ignore, "ignore")
        if both := [column.name for column in self.chosen if column in self.ignored]:
            raise InputError(f"--features and --ignore both name {listed(both)}.", "Leave it out of one.", "ignore")

    def _named(self, names: Sequence[str], setting: str) -> list[Column]:
        found, headers = [], [column.name for column in self.columns]
        for name in names:
            indices = find(name, headers) or [i for i, column in enumerate(self.columns) if column.part_of == name]
            if not indices:
                raise InputError(f"{self.origin.title} has no column {name!r}.", suggest(name, headers), setting)
            if len(indices) > 1 and not self.columns[indices[0]].part_of and headers[indices[0]] != name:
                alike = listed([headers[index] for index in indices])
                raise InputError(f"{name!r} could be any of {alike}.", "Spell it exactly.", setting)
            found += [self.columns[index] for index in indices]
        return list(dict.fromkeys(found))

    def removes(self, columns: Sequence[Column]) -> list[str]:
        """The names of those that the user rules out."""
        return [c.name for c in columns if c in self.ignored or (self.chosen and c not in self.chosen)]

    def adds(self, columns: Sequence[Column]) -> list[str]:
        """The names of those that the user asks for besides these."""
        return [column.name for column in self.chosen if column not in columns]

    def candidates(self, columns: Sequence[Column], roles: Roles) -> list[Column]:
        """Those that may be features, with their arrays spread out."""
        kept = self.chosen or [column for column in roles.unassigned(columns) if column not in self.ignored]
        return [part for column in kept for part in column.parts]

    def refuse_doubts(self, columns: Sequence[Column], roles: Roles) -> None:
        if not self.chosen and (doubtful := [column for column in columns if column in roles.doubts]):
            quoted = shell_line(",".join(column.name for column in doubtful))
            message = f"In {self.origin.title}, the column {doubtful[0].name} {roles.doubts[doubtful[0]]}."
            hint = f"Pass --ignore {quoted} if so, or else list the features with --features."
            raise InputError(message, hint, "ignore")

    def reconsider(self, columns: Sequence[Column], roles: Roles, labels: Array, order: Order) -> None:
        """Change the role of a column that only its name rules out, if the actions depend on it."""
        doubted = [c for c in (*roles.clocks, *roles.suspects) if c not in self.ignored and c.kind != "arrays"]
        if self.chosen or not doubted:
            return
        ignored = [column for column in roles.unassigned(self.ignored) if column.kind == "numbers"]
        others = [column.comparable for column in (*self.candidates(columns, roles), *ignored)]
        if order.episodes is not None:  # a late step may only show that a better policy lasts longer
            others.append(np.bincount(order.episodes)[order.episodes][np.argsort(order.rows)])
        for column in doubted:
            suspect, repeats = column in roles.suspects, len(pd.unique(column.comparable)) <= len(labels) / 3
            orders_episodes = not suspect and not repeats and order.episodes is not None
            if orders_episodes or not depends_on(column.comparable, others, labels):
                continue
            if suspect:
                roles.doubts[column] = f"may be {LATER}"
                del roles.reasons[column]
            elif repeats or column is roles.step:
                self.origin.notes.append(f"The actions depend on {column.name}, so it is a feature.")
                del roles.reasons[column]
            else:
                self.origin.notes.append(f"The actions change with {column.name}. To use it, list it in --features.")

    def left_out(self, used: Sequence[Column], roles: Roles) -> str:
        """The other columns, with the reasons."""
        names, taken, spread = defaultdict(list), set(used), {column.part_of for column in used}
        otherwise = "not in --features" if self.chosen else "not one of the features"
        for column in self.columns:
            if column not in taken and column.name not in spread:
                names["by --ignore" if column in self.ignored else roles.reasons.get(column, otherwise)].append(
                    column.name
                )
        return "; ".join(f"{listed(group, 40)} ({reason})" for reason, group in names.items()) or "no column"
