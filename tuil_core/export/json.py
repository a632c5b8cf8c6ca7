"""The schema and the nodes as JSON, with each test's children spelled out."""

import json

from tuil_core.export import Export

VERSION = 1


def render(export: Export) -> str:
    tree, nodes = export.tree, export.tree.to_json()
    for index, _ in tree.tests():
        nodes[index]["true"], nodes[index]["false"] = tree.children(index)
    content = {"format": "tuil-tree", "version": VERSION, "title": export.title, "schema": tree.schema.to_json()}
    return json.dumps(content | {"nodes": nodes}, indent=1) + "\n"
