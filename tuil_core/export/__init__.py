"""A tree in another format: one module for each, with a `render` that takes an `Export`."""

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tuil_core.tree import Tree

FORMATS = {
    "python": ".py",
    "c": ".h",
    "onnx": ".onnx",
    "json": ".json",
    "dot": ".dot",
    "mermaid": ".mmd",
    "rules": ".txt",
    "table": ".csv",
    "svg": ".svg",
}


@dataclass(frozen=True)
class Export:
    """`title` says what the tree is for. `name` is what generated code calls it."""

    tree: "Tree"
    title: str = "A decision tree"
    name: str = "policy"

    def render(self, format: str) -> str | bytes:
        content: str | bytes = import_module(f"{__name__}.{format}").render(self)
        return content
