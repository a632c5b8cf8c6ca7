"""An ONNX graph of standard operators. ONNX's own tree operators have no weighted sums."""

import json
from typing import Any

import numpy as np

from tuil_core.base.errors import import_extra
from tuil_core.export import Export
from tuil_core.tree.forest import Forest

_OPSET, _IR_VERSION = 13, 7


def render(export: Export) -> bytes:
    """`observation` is float32 (batch, features). `valid` is false for a row with NaN or infinity."""
    onnx = import_extra("onnx", "onnx", "Exporting to ONNX")
    helper, types, schema = onnx.helper, onnx.TensorProto, export.tree.schema
    forest = Forest([export.tree.nodes], schema.actions)
    nodes: list[Any] = []
    tables = {
        "thresholds": forest.thresholds,
        "true_child": forest.children[0::2],
        "false_child": forest.children[1::2],
        "actions": forest.actions,
        "zero": np.zeros(1, dtype=np.float32),
        "second_axis": np.ones(1, dtype=np.int64),
        **{f"features_{term}": row for term, row in enumerate(forest.features)},
        **{f"weights_{term}": row for term, row in enumerate(forest.weights)},
    }

    def op(kind: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        nodes.append(helper.make_node(kind, inputs, [output := name or f"value_{len(nodes)}"], **attributes))
        return output

    finite = op("Equal", op("ReduceSum", op("Sub", "observation", "observation"), "second_axis"), "zero")
    op("Squeeze", finite, "second_axis", name="valid")
    at = op("ConstantOfShape", op("Shape", finite), value=helper.make_tensor("root", types.INT64, [1], [0]))
    inputs = op("Cast", "observation", to=types.DOUBLE) if forest.weighted else "observation"
    for _ in range(forest.depth):
        total = ""
        for term in range(len(forest.features)):
            value = op("GatherElements", inputs, op("Gather", f"features_{term}", at), axis=1)
            value = op("Mul", value, op("Gather", f"weights_{term}", at)) if forest.weighted else value
            total = op("Add", total, value) if total else value
        above = op("Greater", total, op("Gather", "thresholds", at))
        at = op("Where", above, op("Gather", "false_child", at), op("Gather", "true_child", at))
    op("Gather", "actions", op("Squeeze", at, "second_axis"), name="action")

    used, describe = {name for node in nodes for name in node.input}, helper.make_tensor_value_info
    action = (
        (types.FLOAT, ["batch", len(schema.actions.names)]) if schema.actions.continuous else (types.INT64, ["batch"])
    )
    graph = helper.make_graph(
        nodes,
        "tuil",
        [describe("observation", types.FLOAT, ["batch", len(schema.features)])],
        [describe("action", *action), describe("valid", types.BOOL, ["batch"])],
        [
            onnx.numpy_helper.from_array(np.ascontiguousarray(table), name)
            for name, table in tables.items()
            if name in used
        ],
    )
    opsets = [helper.make_opsetid("", _OPSET)]
    model = helper.make_model(
        graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="tuil", doc_string=export.title
    )
    described = {
        "features": schema.names,
        "actions": schema.actions.names,
        "action_values": schema.actions.values,
        "action_labels": schema.actions.labels,
        "feature_words": {feature.name: feature.labels for feature in schema.features if feature.worded},
    }
    helper.set_model_props(model, {name: json.dumps(value) for name, value in described.items() if value})
    return bytes(model.SerializeToString())
