"""Figures as they are written for people, in every screen and page."""


def score(value: float) -> str:
    return f"{value:,.1f}" if abs(value) >= 10 else f"{value:.2f}" if value else "0"


def percent(share: float | None) -> str:
    """Never rounds to all or nothing unless it is."""
    if share is None:
        return "–"
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
