"""ONNX policies, through onnxruntime."""

import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tuil_core.base import files
from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError, describe, import_extra, suggest
from tuil_core.base.policy import RandomPolicy
from tuil_core.envs.rollout import play
from tuil_core.envs.simulator import Simulator
from tuil_core.experts.expert import Answers, Expert
from tuil_core.experts.inputs import NetworkInput
from tuil_core.experts.provenance import Provenance, choose_statistics

_TYPES = {"float": np.float32, "double": np.float64, "float16": np.float16, "int64": np.int64, "int32": np.int32}
_SAMPLERS = ("Random", "Multinomial", "Bernoulli")
_RESHAPES = ("Identity", "Reshape", "Squeeze", "Unsqueeze", "Flatten", "Cast")
_ACTION = re.compile(r"((deterministic|continuous|discrete)_)*actions?(_0)?", re.IGNORECASE)
_CRITIC = re.compile(r"value_net|critic")  # Stable-Baselines3's names for the weights
_SQUASHED_ACTOR = re.compile(r"latent_pi|actor\.mu\.")


class OnnxExpert(Expert):
    """One input, the observation. The outputs hold the action, or a value or a probability for each action."""

    def __init__(
        self, path: Path, simulator: Simulator, statistics: str | None, output: str | None, rescale: bool | None
    ) -> None:
        super().__init__(path.name, simulator)
        self.path = path
        graph = _graph(path)
        try:
            self._session  # noqa: B018
        except InputError:
            raise
        except Exception as error:
            raise _unreadable(path, error) from error
        if sampler := next((node.op_type for node in graph.node if node.op_type.startswith(_SAMPLERS)), None):
            message = f"{self.name} draws its actions at random, with {sampler}."
            raise InputError(message, "Export it with deterministic=True.", "expert")
        self._read_input(simulator)
        self.encode.statistics = choose_statistics(self, self.name, Provenance([path]), statistics, simulator)
        try:
            outputs = self._run(_some_states(simulator), [output.name for output in self._session.get_outputs()])
        except Exception as error:
            raise self._mismatch(f"fails on an observation ({describe(error)})") from error
        self._read_outputs(outputs, graph, output)
        self.rescale = self._needs_rescaling(graph, outputs[self.action_output]) if rescale is None else rescale
        if self.rescale and not self.actions.continuous:
            raise InputError("--onnx-rescale applies only to continuous actions.", "Leave it out.", "onnx_rescale")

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
        raw, one_hot = (NetworkInput(self.space, self.schema, one_hot=choice) for choice in (False, True))
        shape = list(given.shape)
        self.unbatched = len(shape) == 1 and shape[0] in (raw.width, one_hot.width)
        self.row_shape = [size if isinstance(size, int) else raw.width for size in shape[not self.unbatched :]]
        self.batch_size = 1 if self.unbatched else shape[0] if shape and isinstance(shape[0], int) else 0
        self.input, self.dtype, width = given.name, _TYPES[given.type[7:-1]], int(np.prod(self.row_shape))
        if width not in (raw.width, one_hot.width):
            raise self._mismatch(f"takes {width} numbers, and an observation of {simulator.name} has {raw.width}")
        if len(self.row_shape) > 1 and len(self.space.shape or ()) > 1 and tuple(self.row_shape) != self.space.shape:
            raise self._mismatch(f"takes the shape {tuple(self.row_shape)}, and an observation has {self.space.shape}")
        self.encode = raw if width == raw.width else one_hot

    def _as_actions(self, output: Array) -> Array | None:
        """The actions that an output would mean, if it can mean any."""
        if output.shape[1] == len(self.actions.names) and output.dtype.kind == "f":
            return output if self.actions.continuous else self.actions.choices.take(output.argmax(axis=1))
        whole = not self.actions.continuous and output.shape[1] == 1 and self.actions.permits(output).all()
        return output[:, 0] if whole else None

    def _read_outputs(self, outputs: dict[str, Array], graph: Any, chosen: str | None) -> None:
        """The action is the output of that name, or the only one left once critics and constants are set aside."""
        readings = {
            name: actions for name, output in outputs.items() if (actions := self._as_actions(output)) is not None
        }
        if not readings:
            found = ", ".join(f"{name} with {output.shape[1]}" for name, output in outputs.items())
            raise self._mismatch(f"has no output that fits {len(self.actions.names)} actions: it gives {found}")
        if chosen and chosen not in readings:
            message = f"{self.name} has no output {chosen!r} that could be the action."
            raise InputError(message, suggest(chosen, readings), "onnx_output")
        left = [chosen] if chosen else list(readings)
        for evidence in (
            _ACTION.fullmatch,
            lambda name: not any(map(_CRITIC.search, _sources(graph, name))),
            lambda name: np.ptp(outputs[name].astype(np.float64), axis=0).max() > 1e-5,
            lambda name: outputs[name].dtype.kind != "f" and "ArgMax" in _sources(graph, name),
        ):
            left = list(filter(evidence, left)) or left
        if not all(np.array_equal(readings[name], readings[left[0]]) for name in left):
            message = f"Any of the outputs {', '.join(left)} of {self.name} could be the action."
            raise InputError(message, "Say which with --onnx-output NAME.", "onnx_output")
        self.action_output = left[0]
        wide = [name for name in (left[0], *readings) if outputs[name].shape[1] > 1 and not self.actions.continuous]
        agreeing = [name for name in wide if np.array_equal(readings[name], readings[left[0]])]
        self.has_values, self.value_output = bool(agreeing), (agreeing or left)[0]
        values = outputs[self.value_output]
        self.probabilities = self.has_values and bool((values >= 0).all() and np.allclose(values.sum(axis=1), 1))

    def _needs_rescaling(self, graph: Any, output: Array) -> bool:
        """An output that is held within ±1 may be meant as it is, or as a share of another range."""
        unit_range = set(self.actions.low) <= {-1} and set(self.actions.high) <= {1}
        last = _last_operation(graph.node, self.action_output)
        if unit_range or not (
            last == "Tanh" or (last == "Clip" and np.abs(output).max() <= 1 and _clips_to_one(graph))
        ):
            return False
        if last == "Tanh" and any(map(_SQUASHED_ACTOR.search, _sources(graph, self.action_output))):
            return True
        message = f"{self.name} ends in a {last} within ±1, and the actions have another range."
        raise InputError(
            message, "Pass --onnx-rescale to stretch it to that range, or --no-onnx-rescale.", "onnx_rescale"
        )

    def _run(self, observations: Array, names: list[str]) -> dict[str, Array]:
        """Each named output as (rows, numbers), whatever batch size the graph has fixed."""
        inputs = self.encode(observations)
        size = self.batch_size or len(inputs)
        padded = np.resize(inputs.astype(self.dtype), (-(-len(inputs) // size), size, *self.row_shape))
        parts = [self._session.run(names, {self.input: part[0] if self.unbatched else part}) for part in padded]
        columns, rows = zip(names, zip(*parts, strict=True), strict=True), len(padded) * size
        return {
            name: np.reshape(column, (rows, -1))[: len(inputs)]
            for name, column in columns
            if np.size(column) % rows == 0
        }

    def answer(self, observations: Array) -> Answers:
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


def external_files(path: Path) -> list[Path]:
    """The files beside a model that hold its weights."""
    with suppress(InputError):  # loading it says why
        entries = (entry for tensor in _graph(path).initializer for entry in tensor.external_data)
        named = {path.parent / entry.value for entry in entries if entry.key == "location"}
        return sorted(file for file in named if file.is_file() and file.resolve().is_relative_to(path.parent.resolve()))
    return []


def _graph(path: Path) -> Any:
    onnx = import_extra("onnx", "onnx", "An ONNX expert")
    files.check_size(path, path.stat().st_size, files.MAX_ARRAY_BYTES)
    try:
        return onnx.load(path, load_external_data=False).graph
    except Exception as error:
        raise _unreadable(path, error) from error


def _unreadable(path: Path, error: Exception) -> InputError:
    return InputError(f"{path} is not a readable ONNX model ({describe(error)}).", field="expert")


def _some_states(simulator: Simulator) -> Array:
    if not simulator.batched:
        return simulator.schema.encode(simulator.reference.trial.observations[:301])
    return play(simulator, RandomPolicy(simulator.schema.actions), np.arange(31), 31, 10).steps.observations


def _sources(graph: Any, output: str) -> set[str]:
    """The names of the tensors and operations that an output is computed from."""
    found = {output}
    for node in reversed(graph.node):
        if found.intersection(node.output):
            found.update(node.input, [node.op_type, node.name])
    return found


def _clips_to_one(graph: Any) -> bool:
    helper = import_extra("onnx.numpy_helper", "onnx", "An ONNX expert")
    constants = {tensor.name: tensor for tensor in graph.initializer if not tensor.external_data}
    constants |= {node.output[0]: node.attribute[0].t for node in graph.node if node.op_type == "Constant"}
    last = next(node for node in reversed(graph.node) if node.op_type == "Clip")
    limits = [helper.to_array(constants[name]) for name in last.input[1:] if name in constants]
    return all((np.abs(limit) == 1).all() for limit in (*limits, *(attribute.f for attribute in last.attribute)))


def _last_operation(nodes: Any, output: str) -> str:
    """The last operation that changes the numbers of an output. Nodes come in topological order."""
    for node in reversed(nodes):
        if output in node.output:
            if node.op_type not in _RESHAPES:
                return str(node.op_type)
            output = node.input[0]
    return ""
