"""GAIL (Ho and Ermon, 2016) with a tree as the generator (Meijer, 2022).

A discriminator learns to tell the expert's state-action pairs from the tree's. Each pair of both kinds
is kept with the probability that it is the expert's, and the tree is refitted to those. No reward is used.
"""

from collections.abc import Iterator

import numpy as np

from tuil_core.algorithms.bc import demonstrations
from tuil_core.algorithms.common import Candidate, Learner, Problem, RollIn, criticality
from tuil_core.base.actions import ActionSpace
from tuil_core.base.arrays import Array, scales
from tuil_core.base.dataset import Dataset
from tuil_core.base.policy import RandomPolicy
from tuil_core.base.settings import Settings

_EXPLORE = 0.06  # the generator is a policy with some randomness, as GAIL's entropy term asks
_ROWS_EACH, _MINIBATCH = 5_000, 1_000  # the discriminator's training in a round


class Discriminator:
    def __init__(self, expert: Dataset, actions: ActionSpace, seed: int) -> None:
        from sklearn.neural_network import MLPClassifier

        self.actions, self.mean = actions, expert.observations.mean(axis=0)
        self.spread = scales(expert.observations).astype(np.float32)
        self.model = MLPClassifier(
            (32, 32), batch_size=_MINIBATCH, learning_rate_init=0.02, random_state=seed, shuffle=False
        )

    def _inputs(self, pairs: Dataset) -> Array:
        actions = self.actions
        taken = pairs.labels / actions.span if actions.continuous else pairs.labels[:, None] == actions.choices
        return np.hstack([np.clip((pairs.observations - self.mean) / self.spread, -10, 10), taken], dtype=np.float32)

    def train(self, expert: Dataset, generated: Dataset, rng: np.random.Generator) -> None:
        sides = [self._inputs(side.take(rng.integers(len(side), size=_ROWS_EACH))) for side in (generated, expert)]
        inputs = np.stack(sides, axis=1).reshape(2 * _ROWS_EACH, -1)
        self.model.partial_fit(inputs, np.tile([0, 1], _ROWS_EACH), classes=[0, 1])

    def belief(self, pairs: Dataset) -> Array:
        """The probability that each pair is the expert's."""
        return np.asarray(self.model.predict_proba(self._inputs(pairs))[:, 1])


def _asked(problem: Problem, observations: Array, steps: Array | int = 0) -> Dataset:
    """The expert's labels, weighted by what a mistake costs where it has values, as Meijer's were."""
    labels, values = problem.expert.consult(observations, steps)
    return Dataset(observations, labels, np.ones(len(labels)) if values is None else criticality(values)).normalised()


def candidates(problem: Problem, settings: Settings) -> Iterator[Candidate]:
    rng, explorer, learner = problem.seeds.rng, RandomPolicy(problem.family.schema.actions), Learner(problem, settings)
    shown = demonstrations(problem, settings, rounds=1) if settings.query_expert else demonstrations(problem, settings)
    if settings.query_expert and not settings.demos:
        shown = _asked(problem, shown.observations)
    discriminator = Discriminator(shown, problem.family.schema.actions, settings.seed)
    steps = problem.sampler.steps(RollIn(explorer), settings.samples)
    for number in range(1, settings.iterations + 1):
        generated = Dataset.unweighted(steps.observations, steps.actions)
        if settings.query_expert and number > 1:
            shown = Dataset.join([shown, _asked(problem, steps.observations, steps.step)])
        discriminator.train(shown, generated, rng)
        pool = Dataset.join([shown, generated])
        kept = rng.random(len(pool)) < discriminator.belief(pool)
        data = pool.take(kept) if kept.any() else shown
        grown = learner.fit(data)
        if number < settings.iterations:  # before the yield, so that validation can share this batch
            steps = problem.sampler.steps(RollIn.of(grown.simplified(), explorer, _EXPLORE), settings.samples)
        yield Candidate(grown, "gail", data, len(shown), number / settings.iterations)
