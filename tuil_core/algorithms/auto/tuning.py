"""Tunes a tree's numbers on its own episodes, for agreement and return together.

Imitation fits the states of earlier trees. It cannot see that a small change leads the tree into other states.
"""

import numpy as np

from tuil_core.algorithms.common import Problem
from tuil_core.algorithms.common.faithfulness import Both
from tuil_core.base.arrays import Array
from tuil_core.base.dataset import Dataset
from tuil_core.base.seeds import training_seeds
from tuil_core.search.evaluator import Allowance, Evaluator
from tuil_core.search.polish import POPULATION, polish
from tuil_core.tree import Nodes, Tree
from tuil_core.tree.forest import Forest

_STEPS = {True: 5e6, False: 3e5}  # by whether the simulator is one of tuil's own
_GENERATION = 0.012  # of those steps
_EXPERT_STATES, _OWN_STATES = 1_000, 100  # on which each tree is compared with the expert
_FIRST_STEP = 0.04
_RETURN_WEIGHTS = (0.002, 0.012, 0.025)  # the agreement that a tolerated loss is worth, for a shortfall of 0, 1 and 2


def tuned(problem: Problem, tree: Tree, experts: Dataset) -> Tree:
    """`experts` are labelled states from the expert's own episodes."""
    objective, actions, expert, family = problem.objective, tree.schema.actions, problem.expert, problem.family
    assert isinstance(objective, Both)
    evaluator, experts = Evaluator(problem.sampler.pool, problem.seeds.rng), experts.thinned(_EXPERT_STATES)
    weight = np.interp(objective.shortfall(tree), (0, 1, 2), _RETURN_WEIGHTS) / objective.tolerance
    states, allowed = evaluator.survey([tree.nodes], 32), _STEPS[problem.simulator.batched]
    episodes = max(4, round(_GENERATION * allowed / POPULATION / evaluator.length))

    def merit(trees: list[Nodes]) -> Array:
        """The lower of the two agreements counts most."""
        forest, count = Forest(trees, actions), len(trees)
        taken = forest.act(np.tile(experts.observations, (count, 1)), forest.roots.repeat(len(experts)))
        theirs = actions.agree(taken, np.concatenate([experts.labels] * count)).reshape(count, -1).mean(axis=1)
        played = evaluator.play(trees, training_seeds(evaluator.rng, episodes), count * episodes, evaluator.patience)
        steps = played.steps.take(evaluator.rng.integers(len(played.steps), size=_OWN_STATES * count))
        agreed, whose = actions.agree(steps.actions, expert.label(steps)[0]), steps.episode // episodes
        own = np.bincount(whose, agreed, count) / np.bincount(whose, minlength=count).clip(1)
        share = np.interp(theirs.mean() - own.mean(), (-0.03, 0.03), (0.1, 0.9))
        return np.asarray(theirs + share * (own - theirs) + weight * played.returns.reshape(count, -1).mean(axis=1))

    evaluator.allow(Allowance(allowed))
    found = polish(evaluator, [tree.nodes], states, merit, _FIRST_STEP, family)
    return Tree(tree.schema, found[0]) if found else tree
