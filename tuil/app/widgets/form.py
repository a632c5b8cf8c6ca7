"""The settings as a form, made from their one declaration."""

from collections.abc import Collection, Mapping
from typing import Any

from textual import on
from textual.app import ComposeResult
from textual.widget import Widget
from textual.widgets import Collapsible, Input, Select

from tuil.app.widgets.field import Field
from tuil_core.algorithms import users_of
from tuil_core.base.errors import TuilError
from tuil_core.base.options import to_text
from tuil_core.base.settings import OF_TABLES, OPTIONS, Settings, parse_value
from tuil_core.envs.builtin.catalog import SUGGESTED
from tuil_core.workflows.configure import choices_of, resolve

_FOLDED = ("Training", "Inputs")
_LABELS = {"env": "environment", "algo": "algorithm"}


def _field(name: str) -> Field:
    option, default = OPTIONS[name], to_text(getattr(Settings(), name))
    choices = ("true", "false") if option.kind == "flag" else choices_of(name)
    choices = (*[""] * (not default), *choices) if choices else ()
    value = SUGGESTED[0] if name == "env" else default if choices else ""
    unset = option.unset or default or "default" * (option.kind == "flag") or "none" * bool(choices)
    label, suggestions = _LABELS.get(name, name.replace("_", " ")), SUGGESTED if name == "env" else ()
    return Field(name, label, value, unset, choices, suggestions, option.help)


class SettingsForm(Widget):
    def __init__(self, without: Collection[str] = ()) -> None:
        super().__init__()
        self.fields = {name: _field(name) for name in OPTIONS if name not in without}

    def compose(self) -> ComposeResult:
        for group in dict.fromkeys(option.group for option in OPTIONS.values()):
            yield from [Collapsible(title=group, id=group)] if group in _FOLDED else self._fields_of(group)

    def _fields_of(self, group: str) -> list[Field]:
        return [field for name, field in self.fields.items() if OPTIONS[name].group == group]

    async def _unfold(self, group: Collapsible) -> None:
        """A folded group's fields are mounted only now, which keeps the first frame quick."""
        if not (contents := group.query_one(Collapsible.Contents)).children:
            await contents.mount_all(self._fields_of(str(group.id)))
        group.collapsed = False

    async def on_collapsible_expanded(self, event: Collapsible.Expanded) -> None:
        await self._unfold(event.collapsible)

    def on_mount(self) -> None:
        self._show_what_applies()

    @property
    def values(self) -> dict[str, str]:
        self._show_what_applies()
        return {name: field.value for name, field in self.fields.items() if field.display and field.value}

    def fill(self, values: Mapping[str, Any]) -> None:
        for name, field in self.fields.items():
            text = to_text(values.get(name, getattr(Settings(), name) if choices_of(name) else None))
            field.value = text.lower() if OPTIONS[name].kind == "flag" else text

    def settings(self) -> Settings:
        """Raises for a bad value, or for values that do not go together."""
        settings = Settings.parse(self.values)
        resolve(settings)
        return settings

    def mark(self, error: TuilError) -> bool:
        """Show an error at its field, if it has one here."""
        if (field := self.fields.get(error.field)) is None or not field.display:
            return False
        self.call_later(self._point_at, field, error)
        return True

    async def _point_at(self, field: Field, error: TuilError) -> None:
        if (group := OPTIONS[field.key].group) in _FOLDED:
            await self._unfold(self.query_one(f"#{group}", Collapsible))
        self.call_after_refresh(field.mark, error)
        self.call_after_refresh(field.control.focus)

    @on(Input.Changed)
    @on(Select.Changed)
    def _changed(self) -> None:
        self._show_what_applies()
        for name, field in self.fields.items():
            try:
                parse_value(name, field.value)
                field.mark()
            except TuilError as error:
                field.mark(error.hint)

    def _show_what_applies(self) -> None:
        typed = {name: field.value for name, field in self.fields.items()}
        algo = typed.get("algo") or ("bc" if typed["demos"] else "auto")
        expert = typed["expert"].lower()
        needs = {"vecnormalize": expert.endswith((".zip", ".onnx")) or ".py:" in expert}
        needs |= dict.fromkeys(("onnx_output", "onnx_rescale"), expert.endswith(".onnx"))
        needs |= dict.fromkeys(OF_TABLES, bool(typed["demos"]))
        for name, field in self.fields.items():
            field.display = ("algo" not in typed or algo in users_of(name)) and needs.get(name, True)
