"""Settings checked against each other and against their algorithm. It loads no heavy library."""

from dataclasses import replace
from typing import Any

from tuil_core.algorithms import ALGORITHMS, Algorithm, users_of
from tuil_core.base.errors import InputError, shell_line, suggest
from tuil_core.base.options import flag, to_text
from tuil_core.base.settings import BUILT_IN_EXPERT, DEFAULT_MAX_NODES, OF_TABLES, OPTIONS, SOURCES, Settings, absolute

# Wols (2022), section 6: depth, rounds, AggreVaTe's samples a round, and the pruning alpha.
PAPER = {"MountainCar-v0": (1, 10, 100, 0.0), "CartPole-v1": (3, 20, 250, 0.013), "Acrobot-v1": (2, 20, 250, 0.004)}
_DEFAULTS = {
    "iterations": 10,
    "ccp_alpha": 0.0,
    "beta": 0.0,
    "cost_rollouts": 1,
    "expert_bias": "auto",
    "query_expert": False,
}


def algorithm_of(settings: Settings) -> Algorithm:
    if (name := settings.algo or ("bc" if settings.demos else "auto")) not in ALGORITHMS:
        raise InputError(f"--algo cannot be {name[:80]!r}.", suggest(name, ALGORITHMS), "algo")
    return ALGORITHMS[name]


def choices_of(name: str) -> tuple[str, ...]:
    return tuple(ALGORITHMS) if name == "algo" else OPTIONS[name].choices


def resolve(settings: Settings) -> Settings:
    """The settings with their preset, and with the defaults that need no simulator."""
    algorithm = algorithm_of(settings)
    _check_inputs(settings, algorithm)
    _check_applies(settings, algorithm)
    defaults: dict[str, Any] = {"algo": algorithm.name, **_DEFAULTS}
    from_log = settings.demos and not algorithm.needs_env
    defaults["objective"] = "both" if algorithm.searches else "fidelity" if from_log else "return"
    sums = (settings.objective or defaults["objective"]) == "both" or settings.max_terms
    defaults["splits"] = "auto" if sums else "axis"
    if settings.preset:
        defaults |= _paper(settings, algorithm.name)
    elif not algorithm.searches and settings.max_depth is None and not settings.ccp_alpha:
        defaults["max_nodes"] = DEFAULT_MAX_NODES
    if not settings.demos or settings.query_expert:
        defaults["expert"] = BUILT_IN_EXPERT
    unset = (name for name in defaults if getattr(settings, name) is None)
    filled = {name: defaults[name] for name in unset if algorithm.name in users_of(name)}
    return replace(settings, **{name: absolute(getattr(settings, name)) for name in SOURCES} | filled)


def command_line(settings: Settings) -> str:
    """The `tuil train` line that repeats a run."""
    words, defaults = ["tuil", "train"], Settings().to_json()
    for name, value in settings.to_json().items():
        if value != defaults[name] and (settings.algo or "auto") in users_of(name):
            words += (
                [flag(name if value else f"no_{name}")] if isinstance(value, bool) else [flag(name), to_text(value)]
            )
    return shell_line(*words)


def _check_inputs(settings: Settings, algorithm: Algorithm) -> None:
    if settings.env is None and not settings.demos:
        raise InputError("Say what to learn.", "Try --env CartPole-v1, or --demos FILE.", "env")
    for name in () if settings.demos else OF_TABLES:
        if getattr(settings, name) != getattr(Settings, name):
            raise InputError(f"{flag(name)} applies only to a table.", "Leave it out, or give --demos.", name)
    if settings.env is None and algorithm.needs_env:
        raise InputError(f"{algorithm.name} needs an environment.", "Give --env, or use --algo bc.", "algo")
    if settings.demos and not algorithm.takes_demos:
        raise InputError(f"{algorithm.name} needs an expert to ask.", "With --demos, use --algo bc or gail.", "algo")
    if settings.demos and settings.objective == "both" and not settings.query_expert:
        message = "--objective both needs an expert, whose return and actions it keeps."
        raise InputError(message, "With --demos, use --objective fidelity or return.", "objective")
    if settings.demos and settings.expert is not None and not settings.query_expert:
        raise InputError("Both an expert and recordings were given.", "Leave one of them out.", "expert")


def _check_applies(settings: Settings, algorithm: Algorithm) -> None:
    for name in OPTIONS:
        if getattr(settings, name) is not None and algorithm.name not in (users := users_of(name)):
            hint = f"Leave it out, or use an --algo that has it: {', '.join(users)}."
            raise InputError(f"{flag(name)} does not apply to {algorithm.name}.", hint, name)


def _paper(settings: Settings, algo: str) -> dict[str, Any]:
    if not isinstance(settings.env, str) or settings.env not in PAPER:
        raise InputError("The paper has no settings for this environment.", f"It used {', '.join(PAPER)}.", "preset")
    depth, rounds, samples, alpha = PAPER[settings.env]
    samples *= 1 if algo == "aggrevate" else 10
    queries = algo == "gail" and not settings.demos
    return {"max_depth": depth, "iterations": rounds, "samples": samples, "ccp_alpha": alpha, "query_expert": queries}
