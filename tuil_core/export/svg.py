"""The tree's picture as a file."""

from tuil_core.export import Export
from tuil_core.tree.picture import to_svg


def render(export: Export) -> str:
    return to_svg(export.tree, export.title)
