"""An environment's own rendering of an episode, for those that tuil has no scene for."""

import re
from collections.abc import Mapping
from contextlib import closing
from typing import Any

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.schema import Schema
from tuil_core.envs.instance import Instance
from tuil_core.envs.making import env_maker
from tuil_core.runs import Episode

_MOST_FRAMES, _WIDEST = 2_000, 128
_ESCAPES = re.compile(r"\x1b\[[0-9;]*[^0-9;m]|\x1b(?!\[)|[\x00-\x09\x0b-\x1a\x1c-\x1f\x7f-\x9f]")  # all but colours


def frames(
    source: Any, arguments: Mapping[str, Any], max_steps: int | None, schema: Schema, episode: Episode
) -> list[str | Array]:
    """Text or a small RGB image for each step, as far as the episode repeats."""
    drawn: list[str | Array] = []
    with closing(env_maker(source, arguments, max_steps)()) as plain:
        mode = next(mode for mode in ("ansi", "rgb_array") if mode in plain.metadata["render_modes"])
    with closing(env_maker(source, {**arguments, "render_mode": mode}, max_steps)()) as env:
        observation = (instance := Instance(env, np.int64)).reset(episode.seed or 0)
        for step, action in enumerate(episode.actions[:_MOST_FRAMES]):
            if not np.allclose(schema.encode([observation])[0], episode.observations[step], 1e-3, 1e-3):
                break
            picture = env.render()
            drawn.append(_ESCAPES.sub("", picture) if isinstance(picture, str) else _shrunk(np.asarray(picture)))
            observation = instance.step(action)[0]
    return drawn


def _shrunk(image: Array) -> Array:
    step = -(-max(image.shape[:2]) // _WIDEST)
    rows, columns = image.shape[0] // step, image.shape[1] // step
    blocks = image[: rows * step, : columns * step, :3].reshape(rows, step, columns, step, 3)
    return np.asarray(blocks.sum(axis=1, dtype=np.uint32).sum(axis=2) // step**2, dtype=np.uint8)
