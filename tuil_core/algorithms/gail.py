"""GAIL (Ho and Ermon, 2016) with a tree as the generator (Meijer, 2022). The environment's reward is not used.

A tree has no gradient, so the generator's step is the cross-entropy method. The tree and variants of it play whole
episodes, and it is refitted to the demonstrations and to the episodes of the elite: the trees that the discriminator
can least tell from the expert.
"""

import math
from collections.abc import Iterator

import numpy as np

from tuil_core.algorithms.bc import demonstrations
from tuil_core.algorithms.common import Candidate, Learner, Problem, RollIn, criticality
from tuil_core.algorithms.common.discriminator import Discriminator
from tuil_core.base.dataset import Dataset
from tuil_core.base.seeds import training_seeds
from tuil_core.base.settings import Settings
from tuil_core.envs.rollout import Episodes, Trace
from tuil_core.search.forests import play_trees
from tuil_core.tree import Tree

_POPULATION, _ELITE = 12, 2  # trees in a round, and those of them that are imitated
_FEWEST_EPISODES = 2  # for each tree
_FEWEST_ROWS, _MOST_ROWS, _MOST_JITTER = 10, 300, 0.5  # behind a variant; the jitter is in standard deviations
_PATIENCE = 3  # an episode is cut off at this many times the length of the expert's


def candidates(problem: Problem, settings: Settings) -> Iterator[Candidate]:
    rng, learner = problem.seeds.rng, Learner(problem, settings)
    if settings.query_expert and not settings.demos:
        shown = _asked(problem, RollIn(problem.expert), settings.samples)
    else:
        shown = demonstrations(problem, settings)
    length = None if settings.demos else problem.sampler.episode_length  # of the expert's episodes, once it is known
    data, elite, discriminator = shown, list[Tree](), None
    for number in range(1, settings.iterations + 1):
        tree, count, last = learner.fit(data), len(shown), number == settings.iterations
        if settings.query_expert and not last:  # before the yield, so that validation can share this batch
            roll_in = RollIn.of(tree.simplified(), problem.expert)
            shown = Dataset.join([shown, _asked(problem, roll_in, settings.samples)])
        yield Candidate(tree, "gail", data, count, number / settings.iterations)
        if last:
            return

        trees = [tree, *elite, *(_variant(learner, data, rng) for _ in range(_POPULATION - 1 - len(elite)))]
        played, episodes = _play(problem, trees, settings.samples, length or problem.simulator.horizon)
        generated, player = _pairs(played.steps), played.steps.episode // episodes

        discriminator = discriminator or Discriminator(shown.take(slice(count)), generated, tree.schema.actions, rng)
        if settings.demos:
            length = _recorded_length(problem, discriminator, played, length)
        margins = [discriminator.margin(generated.take(player == i), episodes, length) for i in range(len(trees))]
        closest = np.argsort(margins, kind="stable")[:_ELITE]
        elite = [trees[i] for i in closest]
        imitated = generated.take(np.isin(player, closest)).thinned(settings.samples)

        weight = min(len(shown), settings.samples) / len(imitated)  # so that they never outweigh the demonstrations
        data = Dataset.join([shown, imitated.normalised(weight)])


def _play(problem: Problem, trees: list[Tree], samples: int, length: float) -> tuple[Episodes, int]:
    """The same episodes for every tree, and how many: enough for an elite that lasts `length` to give `samples`."""
    episodes = max(_FEWEST_EPISODES, math.ceil(samples / _ELITE / length))
    seeds, nodes = training_seeds(problem.seeds.rng, episodes), [tree.nodes for tree in trees]
    limit = min(problem.simulator.horizon, math.ceil(_PATIENCE * length))
    return play_trees(problem.sampler.pool, nodes, seeds, len(trees) * episodes, limit), episodes


def _recorded_length(
    problem: Problem, discriminator: Discriminator, played: Episodes, known: float | None
) -> float | None:
    """Recordings that stop where the task ends an episode are whole. Others are clips of an expert that went on."""
    if (recordings := problem.recordings) is None or recordings.episodes is None:
        return None
    stops = recordings.data.take(np.diff(recordings.episodes, append=-1) != 0)
    steps = played.steps
    endings = steps.take((steps.step == played.lengths[steps.episode] - 1) & ~played.capped[steps.episode])
    if endings and discriminator.are_endings(stops, _pairs(endings)):
        return min(problem.simulator.horizon, len(recordings.data) / len(stops))
    return known or problem.simulator.horizon


def _variant(learner: Learner, data: Dataset, rng: np.random.Generator) -> Tree:
    """The generator's exploration: a tree fitted to a few of the rows, jittered."""
    count = round(_FEWEST_ROWS * (_MOST_ROWS / _FEWEST_ROWS) ** rng.random())
    rows = data.take(rng.choice(len(data), count, p=data.weights / data.weights.sum()))
    jittered = rng.normal(rows.observations, rng.uniform(0, _MOST_JITTER) * rows.observations.std(axis=0))
    return learner.cart.fit(Dataset.unweighted(jittered.astype(np.float32), rows.labels))


def _asked(problem: Problem, roll_in: RollIn, count: int) -> Dataset:
    """The expert's labels, weighted by what a mistake costs where it has values, as Meijer's were."""
    observations, labels, values = problem.sampler.labelled(roll_in, count)
    return Dataset(observations, labels, np.ones(len(labels)) if values is None else criticality(values)).normalised()


def _pairs(steps: Trace) -> Dataset:
    return Dataset.unweighted(steps.observations, steps.actions)
