"""Loads what a run's settings name, and poses the problem for its algorithm."""

import time
from collections.abc import Generator
from dataclasses import dataclass, replace
from pathlib import Path

from tuil_core.algorithms.common import Problem
from tuil_core.algorithms.common.baseline import Baseline, looked_at_closer, measure_expert
from tuil_core.algorithms.common.faithfulness import PRICE, Both
from tuil_core.algorithms.common.objective import Agreement, Objective, Return
from tuil_core.algorithms.common.sampling import BRIEF, Sampler
from tuil_core.algorithms.common.validation import Validator
from tuil_core.base.dataset import Dataset
from tuil_core.base.errors import InputError
from tuil_core.base.progress import Progress
from tuil_core.base.schema import Schema
from tuil_core.base.seeds import Seeds, validation_seeds
from tuil_core.base.settings import DEFAULT_MAX_TERMS, Settings
from tuil_core.base.statistics import CLEARLY_WORSE, HARDLY_WORSE
from tuil_core.demos.recordings import Recordings, by_weight
from tuil_core.envs.load import load_simulator
from tuil_core.envs.pool import Pool
from tuil_core.envs.simulator import Simulator
from tuil_core.experts.expert import Expert
from tuil_core.experts.load import Reading, load_expert
from tuil_core.tree import TreeFamily
from tuil_core.workflows.chance import compare_with_chance
from tuil_core.workflows.configure import algorithm_of

MAX_NUMBERS = 500_000_000
_CHEAP_TERM = 0.25  # what a term costs to read, for a user who asks for sums
_MANY_TESTS, _FEW_TESTS = 1_000, 100  # few only where episodes are slow and long


@dataclass
class Inputs:
    """`env_name` and `expert_identity`, a name and a hash, are what the run records about them."""

    settings: Settings
    schema: Schema
    env_name: str
    pool: Pool | None = None
    expert: Expert | None = None
    expert_identity: tuple[str, str] = ("", "")
    recordings: Recordings | None = None

    @property
    def notes(self) -> list[str]:
        """What the user should know about them, a sentence or two each."""
        sources = (self.recordings, self.pool and self.pool.simulator, self.expert)
        return [note for source in sources if source for note in source.notes]

    def usage(self) -> tuple[int, int]:
        """Environment steps and expert queries so far."""
        return int(self.pool.simulator.usage) if self.pool else 0, int(self.expert.usage) if self.expert else 0

    def close(self) -> None:
        if self.pool:
            self.pool.close()


def simulator_of(settings: Settings) -> Simulator:
    names = settings.feature_names, settings.action_names
    return load_simulator(settings.env, settings.env_args, settings.max_steps, *names)


def reading_of(settings: Settings) -> Reading:
    return Reading(settings.vecnormalize, settings.onnx_output, settings.onnx_rescale)


def load_inputs(settings: Settings) -> Generator[Progress, None, Inputs]:
    """The last defaults of the settings depend on what is loaded."""
    simulator = recordings = expert = None
    if settings.env is not None:
        yield Progress("Loading the environment", 0)
        simulator = simulator_of(settings)
        numbers = (settings.samples or 0) * (settings.iterations or 1) * len(simulator.schema.features)
        if numbers > MAX_NUMBERS:
            message = f"These rounds would collect {numbers:,} feature values, and the limit is {MAX_NUMBERS:,}."
            raise InputError(message, "Lower --samples or --iterations.", "samples")
    if settings.demos:
        yield Progress("Reading the recordings", 0)
        from tuil_core.workflows.logs import load_log  # pandas loads only for a log

        recordings = load_log(settings, simulator.schema if simulator else None)
    if simulator and settings.expert is not None:
        expert = yield from load_expert(settings.expert, simulator, reading_of(settings))
    needs = algorithm_of(settings).rollouts
    rollouts = needs == "always" or (needs == "without values" and not (expert and expert.has_values))
    settings = replace(settings, samples=settings.samples or (250 if rollouts else 2_500))
    if simulator is None:
        assert recordings is not None
        schema = recordings.schema.renamed(settings.feature_names, settings.action_names)
        name = Path(settings.demos).stem if isinstance(settings.demos, str) else "table"
        return Inputs(settings, schema, name, recordings=recordings)
    if rollouts or needs == "later":
        simulator.check_restorable()
        if expert and expert.in_order:
            message = f"The expert {expert.name} needs more than its observation, so it cannot take over in a rollout."
            raise InputError(message, "It may have memory. Use --algo dagger, which needs no rollouts.", "algo")
    pool, identity = Pool(simulator, expert, settings.jobs), (expert.name, expert.digest) if expert else ("", "")
    return Inputs(settings, simulator.schema, simulator.name, pool, expert, identity, recordings)


def pose_problem(inputs: Inputs, labelled: Dataset | None = None) -> Problem:
    """Agreement is measured on the recordings, or else on the expert's own states, or else on `labelled`."""
    settings, pool, expert, started = inputs.settings, inputs.pool, inputs.expert, time.perf_counter()
    seeds = Seeds(settings.seed, settings.validation_episodes, settings.test_episodes or _test_episodes(inputs))
    demos = Dataset.empty(inputs.schema)
    baseline = (
        measure_expert(pool, expert, seeds) if pool and expert else Baseline(labelled or demos, labelled or demos)
    )
    if recordings := inputs.recordings:
        prunes = settings.ccp_alpha == "auto"
        if not pool or (prunes and settings.objective == "fidelity"):
            demos, validation, test = recordings.split(seeds.rng, validation=prunes)
        else:
            demos, validation = recordings.data, (test := by_weight(recordings.data))
        baseline = replace(baseline, validation_rows=validation, test_rows=test)
    if pool and expert and baseline.score:
        baseline = replace(baseline, chance=compare_with_chance(pool, expert.name, baseline.score))
    if pool:
        pool.forget_usage()  # scoring the expert is no cost of learning
    validator = Validator(pool, seeds, baseline.validation_rows, None if settings.objective == "return" else expert)
    sampler = Sampler(pool, expert, seeds.rng, validator, baseline.episode_length) if pool else None
    if sampler and expert and settings.objective == "both":
        baseline = looked_at_closer(baseline, sampler, seeds)
        validator.rows = baseline.validation_rows
    family = _family(settings, inputs.schema)
    objective = _objective(settings, family, baseline, validator, sampler)
    return Problem(family, objective, seeds, demos, baseline, sampler, started, recordings)


def _family(settings: Settings, schema: Schema) -> TreeFamily:
    sums = settings.splits in ("auto", "oblique") and settings.max_terms != 1
    family = TreeFamily(schema, settings.max_nodes, settings.max_depth, sums, settings.max_terms or DEFAULT_MAX_TERMS)
    if settings.objective == "both" and algorithm_of(settings).searches:
        family = replace(family, price=PRICE)
    return replace(family, term_cost=_CHEAP_TERM) if settings.splits == "oblique" else family


def _objective(
    settings: Settings, family: TreeFamily, baseline: Baseline, validator: Validator, sampler: Sampler | None
) -> Objective:
    if sampler is None or settings.objective == "fidelity":
        return Agreement(validator)
    if settings.objective == "both" and sampler.expert:
        return Both(validator, sampler, family, baseline)
    tolerance = HARDLY_WORSE if settings.max_nodes else CLEARLY_WORSE
    return Return(validator, sampler, settings.seed, tolerance if algorithm_of(settings).searches else None)


def _test_episodes(inputs: Inputs) -> int:
    if not (pool := inputs.pool) or pool.simulator.batched:
        return _MANY_TESTS if pool else 0
    trial = inputs.expert and pool.play(inputs.expert, validation_seeds(inputs.settings.seed, 5))
    return _MANY_TESTS if trial and trial.lengths.mean() < BRIEF else _FEW_TESTS
