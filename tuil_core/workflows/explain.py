"""Why a saved tree acts as it does in one state."""

from collections.abc import Mapping, Sequence

from tuil_core.explanation.reasons import Explainer, Explanation, parse_state
from tuil_core.runs import RunLike, load_run


def explain(run: RunLike, state: str | Sequence[float] | Mapping[str, float]) -> Explanation:
    """Explain a run's tree in a state, given as one value for each feature."""
    run = load_run(run)
    return Explanation(Explainer(run.tree, run.space, run.sample.observations), parse_state(run.schema, state))
