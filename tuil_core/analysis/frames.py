"""An environment's own rendering of an episode, for those that tuil has no scene for."""

import re
from contextlib import closing, suppress
from dataclasses import replace

import numpy as np

from tuil_core.analysis.reopen import check_trust
from tuil_core.envs.load import env_maker
from tuil_core.envs.probe import for_env
from tuil_core.records import Episode
from tuil_core.runs import Run
from tuil_core.schema import Array

_MOST_FRAMES, _WIDEST = 2_000, 128
_ESCAPES = re.compile(r"\x1b\[[0-9;]*[^0-9;m]|\x1b(?!\[)|[\x00-\x09\x0b-\x1a\x1c-\x1f\x7f-\x9f]")  # all but colours


def frames(run: Run, episode: Episode) -> list[str | Array]:
    """Text or a small RGB image for each step, as far as the episode repeats. None if it draws nothing."""
    drawn: list[str | Array] = []
    with suppress(Exception):  # a picture is a nicety, and drawing fails in many ways without a display
        check_trust(run, replace(run.settings, expert=None))
        with closing(env_maker(run.settings)()) as plain:
            mode = next(mode for mode in ("ansi", "rgb_array") if mode in plain.metadata["render_modes"])
        with closing(env_maker(run.settings, render_mode=mode)()) as env:
            observation, _ = env.reset(seed=episode.seed)
            for expected, action in zip(
                episode.observations[:_MOST_FRAMES], for_env(episode.actions, env.action_space), strict=False
            ):
                if not np.allclose(run.schema.encode([observation])[0], expected, 1e-3, 1e-3):
                    break
                picture = env.render()
                drawn.append(_ESCAPES.sub("", picture) if isinstance(picture, str) else _shrunk(np.asarray(picture)))
                observation = env.step(action)[0]
    return drawn


def _shrunk(image: Array) -> Array:
    step = -(-max(image.shape[:2]) // _WIDEST)
    rows, columns = image.shape[0] // step, image.shape[1] // step
    blocks = image[: rows * step, : columns * step, :3].reshape(rows, step, columns, step, 3)
    return np.asarray(blocks.sum(axis=1, dtype=np.uint32).sum(axis=2) // step**2, dtype=np.uint8)
