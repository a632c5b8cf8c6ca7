"""The order of an audit's experiments."""

from collections.abc import Generator
from typing import NamedTuple

from tuil_core.base.arrays import Array
from tuil_core.base.progress import Progress
from tuil_core.base.seeds import validation_seeds
from tuil_core.envs.pool import Pool
from tuil_core.experts.expert import Expert
from tuil_core.explanation.auditing.failures import failures
from tuil_core.explanation.auditing.features import reliances
from tuil_core.explanation.auditing.mistakes import mistakes
from tuil_core.explanation.auditing.records import Difference, Failures, LeafFigures, Reliance
from tuil_core.explanation.auditing.regions import by_cost, difference, disputed, distinct, priced, sharpened
from tuil_core.explanation.auditing.survey import Survey
from tuil_core.explanation.auditing.visits import Visits, leaf_figures
from tuil_core.tree import Tree

_AGENT_STATES, _TREE_STATES, _TIMED_EPISODES = 16_000, 8_000, 8


class Examined(NamedTuple):
    states: Array
    leaves: list[LeafFigures]
    regions: list[Difference]
    features: list[Reliance]
    failures: Failures | None = None


def examine_rows(tree: Tree, states: Array, labels: Array) -> Examined:
    """What recorded states and actions show, where nothing can be played."""
    visits = Visits.saved(states, labels)
    regions = [difference(region, tree, tree, visits) for region in disputed(tree, visits)]
    return Examined(states, leaf_figures(tree, visits), sorted(regions, key=by_cost), reliances(tree, states))


def examine_agent(tree: Tree, pool: Pool, expert: Expert, seed: int) -> Generator[Progress, None, Examined]:
    yield Progress("Playing the agent and the tree", 0.05)
    lengths = [pool.play(policy, validation_seeds(seed, _TIMED_EPISODES)).lengths.mean() for policy in (expert, tree)]
    agents, trees = Survey(pool, expert, seed, lengths[0]), Survey(pool, tree, seed, 2 * max(lengths))
    visits = Visits.of(agents.part(0), _AGENT_STATES) + Visits.of(trees.part(0), _TREE_STATES, expert)

    yield Progress("Measuring what the disagreements cost", 0.2)
    boxes = [sharpened(region, tree, visits, expert) for region in disputed(tree, visits)]
    costs = [(region, priced(region, tree, visits, agents, trees)) for region in distinct(boxes, tree, visits)]
    yield Progress("Looking for wrong actions", 0.4)
    wrong = list(mistakes(agents, expert, tree, visits, costs))
    regions = [difference(region, other, tree, visits, effect, fault=True) for (region, other), effect in wrong]
    told = [region for (region, other), _ in wrong if other is tree]
    untold = distinct([region for region, _ in costs], tree, visits, told)
    regions += [difference(region, tree, tree, visits, effect) for region, effect in costs if region in untold]

    yield Progress("Perturbing the agent's input", 0.7)
    features = reliances(tree, visits.states[visits.agents], agents, expert)
    yield Progress("Looking for failing starts", 0.9)
    failed = failures(agents, tree)
    return Examined(visits.states, leaf_figures(tree, visits), sorted(regions, key=by_cost), features, failed)
