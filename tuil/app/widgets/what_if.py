"""Changes the state while the debugger behind it follows."""

from collections.abc import Callable

import numpy as np
from textual.binding import Binding
from textual.widgets import Input

from tuil.app.widgets.dialogs import Ask, Then
from tuil.app.widgets.field import Field
from tuil_core.base.errors import TuilError
from tuil_core.explanation.reasons import parse_coordinate
from tuil_core.tree.text import feature_value, number
from tuil_core.workflows.debug import Debugger

_NUDGES = 40  # across a coordinate's usual range


class WhatIf(Ask):
    BINDINGS = [Binding("up", "nudge(1)", priority=True), Binding("down", "nudge(-1)", priority=True)]

    def __init__(self, debugger: Debugger, on_change: Callable[[], None]) -> None:
        self.debugger, self.on_change, self.before = debugger, on_change, debugger.supposed
        self.features = debugger.schema.coordinates
        self.start = debugger.schema.to_coordinates(debugger.state[None])[0]
        self.texts = [feature_value(feature, value) for feature, value in zip(self.features, self.start, strict=True)]
        fields = [Field(f.name, f"{f.name} {f.unit}", text) for f, text in zip(self.features, self.texts, strict=True)]
        super().__init__("What if", fields, self._apply, "↑ ↓ nudge. Keep it, then press a to play on.", "Keep")

    def _coordinate(self, index: int) -> float:
        """A value that was not touched keeps all its digits."""
        text = self.fields[index].value
        return float(self.start[index]) if text == self.texts[index] else parse_coordinate(self.features[index], text)

    def _apply(self, values: dict[str, str]) -> Then:
        if [field.value for field in self.fields] == self.texts:
            self.debugger.supposed = self.before
        else:
            self.debugger.suppose(np.array([self._coordinate(index) for index in range(len(self.fields))]))
        self.on_change()
        return None

    def on_input_changed(self, event: Input.Changed) -> None:
        field = next(field for field in self.fields if field.control is event.input)
        try:
            self._apply(self.values)
            field.mark()
        except TuilError as error:
            field.mark(error.hint or error)

    def action_nudge(self, direction: int) -> None:
        for index, (field, feature) in enumerate(zip(self.fields, self.features, strict=True)):
            if field.control.has_focus and not field.has_class("-bad"):
                low, high = self.debugger.coordinate_ranges[index]
                step = 1 if feature.integer else float(number((high - low) / _NUDGES, 1))
                value = min(max(self._coordinate(index) + direction * step, feature.low), feature.high)
                field.value = feature_value(feature, value)

    def action_close(self) -> None:
        self.debugger.supposed = self.before
        self.on_change()
        super().action_close()
