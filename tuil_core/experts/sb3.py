"""Stable-Baselines3 zips with MLP policies, run in NumPy. Nothing in the file is executed."""

import base64
import json
import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from tuil_core.base import files
from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError
from tuil_core.envs.simulator import Simulator
from tuil_core.experts.expert import AS_TRAINED, Answers, Expert
from tuil_core.experts.inputs import NetworkInput
from tuil_core.experts.objects import MASKS
from tuil_core.experts.pickles import read_member, read_records, read_tensors, to_array
from tuil_core.experts.provenance import Provenance, choose_statistics
from tuil_core.experts.vecnormalize import Parts, parts_in

# A policy's module -> its family, and the prefixes of the layers that choose the action, in order.
_ACTOR = ("sac", ("actor.latent_pi", "actor.mu"))
_FAMILIES = {
    "stable_baselines3.common.policies": (
        "ppo",
        ("mlp_extractor.shared_net", "mlp_extractor.policy_net", "action_net"),
    ),
    "stable_baselines3.dqn.policies": ("dqn", ("q_net.q_net",)),
    "sb3_contrib.qrdqn.policies": ("qrdqn", ("quantile_net.quantile_net",)),
    "stable_baselines3.sac.policies": _ACTOR,
    "sb3_contrib.tqc.policies": _ACTOR,
    "stable_baselines3.td3.policies": ("td3", ("actor.mu",)),
}
_UNUSED = re.compile(r"(actor\.)?(log_std|sde_feature)|(mlp_extractor\.)?value_net|critic|\w+_target")
_KEY = re.compile(r"""(['"])([^'"]*)\1[,:] (?:Box|Discrete|MultiDiscrete|MultiBinary)\(""")
_SELU = (1.0507009873554805, 1.6732632423543772)


def _gelu(x: Array) -> Array:
    from scipy.special import ndtr

    return np.asarray(x * ndtr(x))


def _elu(x: Array, alpha: float = 1.0) -> Array:
    return np.asarray(np.maximum(x, 0) + alpha * np.expm1(np.minimum(x, 0)))


def _product(x: Array, weights: Array) -> Array:
    """Trained ReLU layers have many units that a whole batch leaves at zero, and a large product can skip those."""
    if len(x) * weights.size > 2**21 and len(awake := np.flatnonzero(x.any(axis=0))) < 0.75 * len(weights):
        x, weights = x.take(awake, axis=1), weights.take(awake, axis=0)
    return np.asarray(x @ weights)


_ACTIVATIONS: dict[str, Callable[[Array], Any]] = {
    "ReLU": lambda x: np.maximum(x, np.zeros(x.shape[1], x.dtype), out=x),  # a row is faster than a scalar
    "Tanh": lambda x: np.tanh(x, out=x),
    "LeakyReLU": lambda x: np.maximum(x, 0.01 * x),
    "ELU": _elu,
    "SELU": lambda x: _SELU[0] * _elu(x, _SELU[1]),
    "GELU": _gelu,
    "Sigmoid": lambda x: 0.5 + 0.5 * np.tanh(0.5 * x),
    "SiLU": lambda x: x * (0.5 + 0.5 * np.tanh(0.5 * x)),
    "Softplus": lambda x: np.logaddexp(x, 0),
    "Mish": lambda x: x * np.tanh(np.logaddexp(x, 0)),
}


class Sb3Expert(Expert):
    def __init__(self, path: Path, simulator: Simulator, statistics: str | None) -> None:
        super().__init__(f"{path.parent.name}/{path.name}", simulator)
        self.has_values = self.always_legal = not self.actions.continuous
        with files.reading(path, "Stable-Baselines3 zip", "Give the file that model.save wrote."):
            with zipfile.ZipFile(path) as archive:
                data = json.loads(read_member(archive, "data"))
                self._check_family(module := data["policy_class"]["__module__"])
                tensors = read_tensors(read_member(archive, "policy.pth"))
            self.family, prefixes = _FAMILIES[module]
            self._read_options(data)
            self.layers = self._read_layers(tensors, prefixes)
            self.encode = NetworkInput(self.space, self.schema, self._keys(data, simulator))
            self._check_fit(data, simulator)
            self._read_images(data)
            seen, original = (_stored(data.get(key)) for key in ("_last_obs", "_last_original_obs"))
        origin = Provenance([path], seen, original, on_policy=self.family == "ppo")
        self.encode.statistics = choose_statistics(self, self.name, origin, statistics, simulator)

    def answer(self, observations: Array) -> Answers:
        x = self.encode(observations).astype(np.float32, copy=False)
        for weights, bias in self.layers[:-1]:
            x = _product(x, weights)
            x += bias
            x = _ACTIVATIONS[self.activation](x)
        x = x @ self.layers[-1][0] + self.layers[-1][1]
        if self.actions.continuous:
            if self.squashed:
                x = self.actions.unscale(np.tanh(np.clip(x, -self.mean_limit, self.mean_limit)))
            return self.actions.batch(self.actions.clip(x)), None
        if self.family == "qrdqn":
            x = x.reshape(len(x), -1, len(self.actions.values)).mean(axis=1)
        return self.actions.choices.take(x.argmax(axis=1)), x  # logits are log-probabilities up to a constant

    def _refusal(self, reason: str) -> InputError:
        hint = "Export it to ONNX, or wrap its predict in a function and pass file.py:name."
        return InputError(f"tuil cannot reproduce {self.name} exactly: {reason}.", hint, "expert")

    def _check_family(self, module: str) -> None:
        if "maskable" in module:
            raise InputError(f"{self.name} is a MaskablePPO. {MASKS}", field="expert")
        if "recurrent" in module:
            hint = "Load it in a Python file, as model = RecurrentPPO.load(…), and pass file.py:model."
            raise InputError(f"tuil cannot reproduce {self.name} from its zip: it is recurrent.", hint, "expert")
        if module not in _FAMILIES:
            raise self._refusal(f"its policy class comes from {module}")

    def _read_options(self, data: dict[str, Any]) -> None:
        options = data.get("policy_kwargs") or {}
        extractor = str(options.get("features_extractor_class", ""))
        if extractor and not re.search(r"stable_baselines3\.[\w.]+\.(Flatten|Combined)Extractor'", extractor):
            raise self._refusal("it has its own features extractor")
        self.activation = "Tanh" if self.family == "ppo" else "ReLU"
        if "activation_fn" in options:
            named = re.fullmatch(r"<class 'torch\.nn\.[\w.]+\.(\w+)'>", str(options["activation_fn"]))
            if not named or named[1] not in _ACTIVATIONS:
                raise self._refusal(f"its activation is {str(options['activation_fn'])[:80]}")
            self.activation = named[1]
        self.squashed = self.family != "ppo" or str(options.get("squash_output")) == "True"
        clipped = self.family == "sac" and (data.get("use_sde") or str(options.get("use_sde")) == "True")
        self.mean_limit = (float(options.get("clip_mean", 2.0)) if clipped else 0) or np.inf

    def _read_layers(self, tensors: dict[str, Array], prefixes: tuple[str, ...]) -> list[tuple[Array, Array]]:
        """Linear layers stand at the even indices of each stack, with the activation between them."""
        layers = []
        for prefix in prefixes:
            for name in (prefix, *(f"{prefix}.{index}" for index in range(0, 2 * len(tensors), 2))):
                if f"{name}.weight" in tensors and tensors[f"{name}.weight"].ndim == 2:
                    weights, bias = tensors.pop(f"{name}.weight"), tensors.pop(f"{name}.bias")
                    layers.append((np.array(weights.T, np.float32, order="C"), bias.astype(np.float32)))
                elif name != prefix:
                    break
        if unknown := [name for name in tensors if not _UNUSED.match(name)]:
            raise self._refusal(f"it has the layer {unknown[0]}")
        return layers

    def _check_fit(self, data: dict[str, Any], simulator: Simulator) -> None:
        inputs, outputs = len(self.layers[0][0]), len(self.layers[-1][1])
        space = data["action_space"]
        kind = re.findall(r"\w+", space[":type:"])[-1]
        count = int(re.findall(r"\d+", str(space["n"]))[-1]) if self.family == "qrdqn" else outputs
        wanted = (self.encode.width, len(self.actions.names), "Box" if self.actions.continuous else "Discrete")
        if (inputs, count, kind) != wanted:
            shape = "takes {} numbers and has {} {} actions"
            message = f"{self.name} {shape.format(inputs, count, kind)}. An expert for {simulator.name} "
            raise InputError(message + f"{shape.format(*wanted)}.", AS_TRAINED, "expert")
        if self.actions.continuous:
            self.check_bounds(_numbers(space["low"]), _numbers(space["high"]))

    def _keys(self, data: dict[str, Any], simulator: Simulator) -> list[str]:
        """The keys of a Dict observation, in the order in which the network takes them."""
        keys = [key for _, key in _KEY.findall(str(data.get("observation_space", {}).get("spaces")))]
        ours = list(self.space) if isinstance(self.space, spaces.Dict) else []
        if sorted(keys) != sorted(ours):
            theirs, here = (f"the keys {', '.join(names)}" if names else "one array" for names in (keys, ours))
            message = f"{self.name} observes {theirs}, and {simulator.name} gives {here}."
            raise InputError(message, AS_TRAINED, "expert")
        return keys

    def _read_images(self, data: dict[str, Any]) -> None:
        """Stable-Baselines3 takes a grid of bytes for an image. Its scaling and transposing go into the first layer."""
        space = self.space
        if not (isinstance(space, spaces.Box) and len(space.shape) == 3 and space.dtype == np.uint8):
            return
        if (space.low == 0).all() and (space.high == 255).all():
            weights, bias = self.layers[0]
            if np.argmin(space.shape) != 0:
                weights = weights.reshape(space.shape[2], *space.shape[:2], -1).transpose(1, 2, 0, 3)
            scaled = str((data.get("policy_kwargs") or {}).get("normalize_images")) != "False"
            self.layers[0] = weights.reshape(-1, len(bias)) / np.float32(255 if scaled else 1), bias


def _stored(field: Any) -> Parts:
    return parts_in(read_records(base64.b64decode(field[":serialized:"])), to_array) if field else {}


def _numbers(text: str) -> list[float]:
    """The numbers in a printed array."""
    return list(map(float, re.findall(r"-?(?:inf|\d+\.?\d*(?:e[+-]?\d+)?)", str(text))))
