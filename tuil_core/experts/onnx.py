"""ONNX policies, through onnxruntime."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tuil_core.base import files
from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError, describe, import_extra
from tuil_core.envs.simulator import Simulator
from tuil_core.envs.spaces import OneHot, raw_columns
from tuil_core.experts.expert import Expert

_TYPES = {"float": np.float32, "double": np.float64, "float16": np.float16, "int64": np.int64, "int32": np.int32}
_SAMPLERS = ("Random", "Multinomial", "Bernoulli")
_RESHAPES = ("Identity", "Reshape", "Squeeze", "Unsqueeze", "Flatten", "Cast")


class OnnxExpert(Expert):
    """One input, the observation. The outputs hold the action, or a value or a probability for each action."""

    def __init__(self, path: Path, simulator: Simulator) -> None:
        self.path, self.name = path, path.name
        self.schema, self.actions = simulator.schema, simulator.schema.actions
        onnx = import_extra("onnx", "onnx", "An ONNX expert")
        files.check_size(path, path.stat().st_size, files.MAX_ARRAY_BYTES)
        try:
            nodes = onnx.load(path, load_external_data=False).graph.node
            self._session  # noqa: B018
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"{path} is not a readable ONNX model ({describe(error)}).", field="expert") from error
        if sampler := next((node.op_type for node in nodes if node.op_type.startswith(_SAMPLERS)), None):
            message = f"{self.name} draws its actions at random, with {sampler}."
            raise InputError(message, "Export it with deterministic=True.", "expert")
        self._read_input(simulator)
        self._read_outputs(simulator.start(np.arange(2)).observe())
        self.rescale = self.actions.continuous and _last_operation(nodes, self.action_output) == "Tanh"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_session"}

    @cached_property
    def _session(self) -> Any:
        runtime = import_extra("onnxruntime", "onnx", "An ONNX expert")
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        return runtime.InferenceSession(str(self.path), options, providers=["CPUExecutionProvider"])

    def _mismatch(self, what: str) -> InputError:
        return InputError(f"{self.name} {what}.", "Check --env, or wrap the model in file.py:name.", "expert")

    def _read_input(self, simulator: Simulator) -> None:
        given, *others = self._session.get_inputs() or [None]
        if given is None or others or given.type[7:-1] not in _TYPES:
            raise self._mismatch("must have one numeric input, the observation")
        one_hot, shape = OneHot(simulator.observation_space, self.schema), list(given.shape)
        raw_width = 1 if self.schema.features[0].size else len(self.schema.features)
        self.unbatched = len(shape) == 1 and shape[0] in (raw_width, one_hot.width)
        self.row_shape = [size if isinstance(size, int) else raw_width for size in shape[not self.unbatched :]]
        self.batch_size = 1 if self.unbatched else shape[0] if shape and isinstance(shape[0], int) else 0
        self.input, self.dtype, width = given.name, _TYPES[given.type[7:-1]], int(np.prod(self.row_shape))
        if width not in (raw_width, one_hot.width):
            raise self._mismatch(f"takes {width} numbers, and an observation of {simulator.name} has {raw_width}")
        self.one_hot = one_hot if width != raw_width else None

    def _read_outputs(self, observations: Array) -> None:
        try:
            outputs = self._run(observations, [output.name for output in self._session.get_outputs()])
        except Exception as error:
            raise self._mismatch(f"fails on an observation ({describe(error)})") from error
        names = sorted(outputs, key=lambda name: "action" not in name.lower())
        count = len(self.actions.names)
        wide = [name for name in names if outputs[name].shape[1] == count and outputs[name].dtype.kind == "f"]
        whole = [name for name in names if outputs[name].shape[1] == 1 and outputs[name].dtype.kind in "iu"]
        if not (usable := wide if self.actions.continuous else whole + wide):
            found = ", ".join(f"{name} with {output.shape[1]}" for name, output in outputs.items())
            raise self._mismatch(f"has no output that fits {count} actions: it gives {found}")
        self.action_output, self.has_values = usable[0], bool(wide) and not self.actions.continuous
        self.value_output = wide[0] if self.has_values else self.action_output
        values = outputs[self.value_output]
        self.probabilities = self.has_values and bool((values >= 0).all() and np.allclose(values.sum(axis=1), 1))

    def _run(self, observations: Array, names: list[str]) -> dict[str, Array]:
        """Each named output as (rows, numbers), whatever batch size the graph has fixed."""
        inputs = self.one_hot(observations) if self.one_hot else raw_columns(self.schema, observations)
        size = self.batch_size or len(inputs)
        padded = np.resize(inputs.astype(self.dtype), (-(-len(inputs) // size), size, *self.row_shape))
        parts = [self._session.run(names, {self.input: part[0] if self.unbatched else part}) for part in padded]
        columns = zip(names, zip(*parts, strict=True), strict=True)
        return {name: np.reshape(column, (len(padded) * size, -1))[: len(inputs)] for name, column in columns}

    def answer(self, observations: Array) -> tuple[Array, Array | None]:
        outputs = self._run(observations, list(dict.fromkeys((self.action_output, self.value_output))))
        actions, values = outputs[self.action_output], outputs[self.value_output]
        if self.actions.continuous:
            actions = self.actions.unscale(actions) if self.rescale else actions
            return np.where(np.isfinite(actions), self.actions.clip(actions), actions), None
        if not self.has_values:
            return actions, None
        if self.action_output == self.value_output:
            actions = self.actions.choices.take(values.argmax(axis=1))
        return actions, np.log(np.maximum(values, 1e-12)) if self.probabilities else values


def _last_operation(nodes: Any, output: str) -> str:
    """The last operation that changes the numbers of an output. Nodes come in topological order."""
    for node in reversed(nodes):
        if output in node.output:
            if node.op_type not in _RESHAPES:
                return str(node.op_type)
            output = node.input[0]
    return ""
