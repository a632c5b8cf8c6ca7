"""Weak experts, each with one flaw."""


def pole(observation):
    """Watches the pole's spin, and ignores its angle."""
    return int(observation[3] > 0)


def car(observation):
    """Coasts when it is slow."""
    return 1 if abs(observation[1]) < 0.004 and observation[0] < -0.45 else 2 if observation[1] >= 0 else 0


def cliff(state):
    """Walks along the top edge, as far from the cliff as it can."""
    row, column = divmod(state, 12)
    return 2 if column == 11 else 0 if row else 1
