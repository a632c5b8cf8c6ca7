"""One way in to every kind of check."""

from collections.abc import Sequence
from contextlib import closing, nullcontext
from functools import partial
from os import PathLike
from typing import Any

from tuil_core.base.errors import InputError
from tuil_core.runs import RunLike, load_run
from tuil_core.verification.equivalence import verify_equivalence
from tuil_core.verification.rules import verify_rules
from tuil_core.verification.verdict import Verdict


def verify(
    run: RunLike,
    rules: str | Sequence[str] = (),
    *,
    rules_file: str | PathLike[str] | None = None,
    same_as: RunLike | None = None,
    robustness: bool = False,
    radius: float | None = None,
    min_return: float | None = None,
    episodes: int | None = None,
    trust: bool = False,
    env: Any = None,
) -> list[Verdict]:
    """A verdict for each claim, in this order. `env` stands in for an environment that was a Python object."""
    run = load_run(run, trust=trust)
    verdicts = verify_rules(run, [rules] if isinstance(rules, str) else rules, rules_file)
    if same_as is not None:
        verdicts.append(verify_equivalence(run, load_run(same_as)))
    if (robustness := robustness or radius is not None) or min_return is not None:
        from tuil_core.envs.pool import Pool  # these load Gymnasium
        from tuil_core.verification.closed_loop import verify_return
        from tuil_core.verification.robustness import verify_robustness
        from tuil_core.workflows.confirm import play_confirmed
        from tuil_core.workflows.evaluate import check_episodes
        from tuil_core.workflows.reopen import reopen

        episodes = None if episodes is None else check_episodes(episodes)
        playable = run.settings.env is not None or env is not None or min_return is not None
        with closing(Pool(reopen(run, env))) if playable else nullcontext() as pool:
            if robustness:
                verdicts.append(verify_robustness(run, pool, radius, episodes))
            if pool and min_return is not None:
                verdicts.append(verify_return(run, pool, partial(play_confirmed, pool), min_return, episodes))
    if not verdicts:
        raise InputError("Say what to check.", "Give --rule, --rules, --robustness, --same-as or --min-return.", "rule")
    return verdicts
