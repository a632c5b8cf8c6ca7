"""Tables 2, 3 and 4 of Wols (2022): mean return, its standard deviation, and nodes before any merging."""

ALGORITHMS = ("bc", "dagger", "gail", "viper", "aggrevate")
EXPERTS = {"MountainCar-v0": (-125.0, 13.0), "CartPole-v1": (475.5, 59.8), "Acrobot-v1": (-180.5, 75.0)}
_ROWS = {
    "MountainCar-v0": ((-120.8, 4.0, 3), (-120.3, 3.6, 3), (-119.2, 3.8, 3), (-119.6, 3.7, 3), (-120.4, 4.5, 3)),
    "CartPole-v1": ((207.2, 44.2, 9), (499.8, 0.7, 7), (498.2, 14.12, 11), (500.0, 0.0, 15), (488.4, 22.0, 5)),
    "Acrobot-v1": ((-94.5, 37.3, 5), (-83.5, 10.8, 5), (-83.0, 14.9, 7), (-84.4, 21.0, 7), (-85.5, 24.5, 3)),
}
RESULTS = {(env, algo): row for env, rows in _ROWS.items() for algo, row in zip(ALGORITHMS, rows, strict=True)}
NOTE = (
    "The paper's sample is a rollout: one state for AggreVaTe, and a whole episode for the others. tuil counts states, "
    "and gives the others ten times as many. The paper counts nodes before merging; ours are after (before). "
    "Its experts were weaker, and its GAIL and VIPER figures came from other experts and other code. "
    "Our default experts are tuned to be easy to copy, which flatters BC, and qlearning-general is not."
)
_SAME = 0.01  # of the paper's mean


def environment(task: str) -> str:
    """A task's label may name its expert too."""
    return task.partition(" ")[0]


def difference(mean: float, interval: tuple[float, float] | None, paper: float) -> str:
    """Ours against the paper's, in plain words."""
    if abs(mean - paper) <= _SAME * abs(paper):
        return "within 1%"
    unsure = interval is not None and interval[0] <= paper <= interval[1]
    return f"{abs(mean - paper):.1f} {'higher' if mean > paper else 'lower'}{' (noise)' * unsure}"
