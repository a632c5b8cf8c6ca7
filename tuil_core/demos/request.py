"""What the user says about a log."""

from dataclasses import dataclass

from tuil_core.base.schema import Schema


@dataclass(frozen=True)
class Request:
    """`schema` is the environment's when `learning`, and otherwise that of the tree which the log is to score."""

    schema: Schema | None = None
    action_column: str = "action"
    action_type: str | None = None
    features: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    learning: bool = True

    @property
    def action_parts(self) -> tuple[str, ...]:
        """The names of a continuous action's numbers, which columns may have."""
        return self.schema.actions.names if self.schema and self.schema.actions.continuous else ()
