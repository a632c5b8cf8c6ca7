"""Why a saved tree acts as it does in one state, and whether the agent does the same."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial

from tuil_core.base.arrays import Array
from tuil_core.base.errors import TuilError
from tuil_core.explanation.reasons import Explainer, Explanation, parse_state
from tuil_core.runs import Run, RunLike, load_run
from tuil_core.tree import Action


def explain(run: RunLike, state: str | Sequence[float] | Mapping[str, float], *, trust: bool = False) -> Explanation:
    """Explain a run's tree in a state, given as one value for each feature."""
    run = load_run(run, trust=trust)
    features = parse_state(run.schema, state)
    explainer = Explainer(run.tree, run.space, run.sample.observations)
    return Explanation(explainer, features, partial(_agent_action, run, features))


def _agent_action(run: Run, state: Array) -> Action | None:
    if run.settings.env is not None and run.settings.expert is not None:
        from tuil_core.explanation.playing import advice_in  # these load Gymnasium
        from tuil_core.workflows.reopen import reopen, reopen_expert

        with suppress(TuilError):  # the tree's own reasons need neither
            return advice_in(state, reopen_expert(run, reopen(run)))[0]
    return None
