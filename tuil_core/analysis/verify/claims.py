"""One way in to every kind of check."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

from tuil_core.analysis.verify.equivalence import verify_equivalence
from tuil_core.analysis.verify.rules import verify_rules
from tuil_core.analysis.verify.verdict import Verdict
from tuil_core.errors import InputError
from tuil_core.runs import RunLike, load_run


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
    if robustness or radius is not None:
        from tuil_core.analysis.verify.robustness import verify_robustness  # these two load Gymnasium

        verdicts.append(verify_robustness(run, radius, episodes, env))
    if min_return is not None:
        from tuil_core.analysis.verify.closed_loop import verify_return

        verdicts.append(verify_return(run, min_return, episodes, env))
    if not verdicts:
        raise InputError("Say what to check.", "Give --rule, --rules, --robustness, --same-as or --min-return.", "rule")
    return verdicts
