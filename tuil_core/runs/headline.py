"""A run's verdict in words: whether its tree keeps the agent's return, and whether it acts like the agent."""

import math

from tuil_core.base.statistics import CLEARLY_WORSE, Score, tolerated_loss
from tuil_core.base.wording import score
from tuil_core.runs.records import Result, least_agreement

ALIKE, ROUGHLY_ALIKE = 0.85, 0.7  # the agreements from which a tree explains the agent, and roughly does


def headline(result: Result, *, wanted_both: bool = False) -> str:
    """Empty until the tree has been tested."""
    agreement, ours, theirs = least_agreement(result), result.score, result.expert_score
    if not (ours and theirs and agreement is not None):
        earns = [f"earns {score(ours.mean)}"] if ours else []
        agrees = [f"takes the recorded action in {_share(agreement, 'row')}"] if agreement is not None else []
        return f"{' and '.join(earns + agrees).capitalize()}." if earns or agrees else ""
    (compared, keeps), share = _returns(ours, theirs, result.random_return), _share(agreement, "state")
    if agreement >= ALIKE:
        return f"{compared} {'and' if keeps else 'but'} acts like it in {share}."
    if agreement >= ROUGHLY_ALIKE:
        text = f"{compared} {'but' if keeps else 'and'} acts like it in only {share}: read it as a rough sketch"
    else:
        how = " by another strategy," * keeps
        text = f"{compared}{how} and agrees in only {share}: do not read it as an explanation"
    return f"{text} of the agent." + " No small tree was found that does both, so return came first." * (
        wanted_both and keeps
    )


def _returns(ours: Score, theirs: Score, chance: float | None) -> tuple[str, bool]:
    """How the returns compare, and whether the tree's may be as good."""
    lead, tolerance = ours.mean - theirs.mean, tolerated_loss(theirs, chance)
    clear = abs(lead) > CLEARLY_WORSE * math.hypot(ours.standard_error, theirs.standard_error)
    if abs(lead) <= tolerance or (lead > 0 and not clear):
        words = "Keeps the agent's return"
    elif clear:
        words = f"Earns {'more' if lead > 0 else 'less'} than the agent"
    else:
        words = "Is within luck of the agent's return"
    return f"{words} ({score(ours.mean)} against {score(theirs.mean)})", lead >= -tolerance or not clear


def _share(share: float, noun: str) -> str:
    if share == 1:
        return f"every {noun} that was tried"
    hundredths = min(99, round(100 * share))
    return f"{hundredths} of 100 {noun}s" if hundredths % 10 else f"{hundredths // 10} of 10 {noun}s"
