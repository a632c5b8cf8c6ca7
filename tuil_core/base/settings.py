"""Every setting of a run, declared once. The flags, the form, the TOML file and validation all read this."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from os import PathLike
from pathlib import Path
from typing import Any, Self

from tuil_core.base.errors import InputError, suggest
from tuil_core.base.files import read_toml
from tuil_core.base.options import Option, to_plain
from tuil_core.base.usercode import split_reference

BUILT_IN_EXPERT, GENERAL_EXPERT = BUILT_IN_EXPERTS = "qlearning", "qlearning-general"
NO_FILE = "none"
DEFAULT_MAX_NODES, DEFAULT_MAX_TERMS = 31, 8


def _setting(default: Any, *declaration: Any, **details: Any) -> Any:
    return field(default=default, metadata={"option": Option(*declaration, **details)})


@dataclass(frozen=True)
class Settings:
    """Build with `Settings.parse`, which checks the values. From Python, `env`, `expert` and `demos` may be objects."""

    env: Any = _setting(None, "source", "Task", "A Gymnasium id, module:Id or file.py:name.")
    expert: Any = _setting(
        None, "source", "Task", "qlearning, a .zip, .onnx, .npy, .npz or .csv file, or file.py:name.", BUILT_IN_EXPERT
    )
    algo: str = _setting(None, "word", "Task", "How the tree learns. With demos, bc.", "auto")
    preset: str | None = _setting(
        None, "choice", "Task", "The paper's depth, rounds, samples and pruning.", choices=("paper",)
    )
    seed: int = _setting(0, "int", "Task", "The same seed gives the same tree.", high=2**32 - 1)

    max_nodes: int | None = _setting(
        None, "int", "Tree", "Most tests plus leaves.", f"auto picks; else {DEFAULT_MAX_NODES}", low=1, high=100_001
    )
    max_depth: int | None = _setting(None, "int", "Tree", "Most tests on one path.", "no limit", high=1_000)
    splits: str = _setting(
        None,
        "choice",
        "Tree",
        "One feature a test, weighted sums, or whichever reads best.",
        "by objective",
        choices=("auto", "axis", "oblique"),
    )
    max_terms: int | None = _setting(
        None, "int", "Tree", "Most features in one sum.", str(DEFAULT_MAX_TERMS), low=1, high=2_000
    )
    criterion: str = _setting("gini", "choice", "Tree", "CART's split rule.", choices=("gini", "entropy"))
    ccp_alpha: float | str = _setting(
        None, "alpha", "Tree", "Cost-complexity pruning: a number, or auto to validate.", "0"
    )
    objective: str | None = _setting(
        None,
        "choice",
        "Tree",
        "Act like the expert and keep its return, earn the most, or agree the most.",
        "by algorithm",
        choices=("both", "return", "fidelity"),
    )

    iterations: int = _setting(None, "int", "Training", "Rounds of imitation.", "10", low=1, high=10_000)
    samples: int = _setting(
        None,
        "int",
        "Training",
        "Labelled states added in each round.",
        "2500; 250 with rollouts",
        low=1,
        high=5_000_000,
    )
    beta: float = _setting(
        None,
        "float",
        "Training",
        "The expert takes a share beta^k of the steps, k rounds after the first.",
        "0",
        high=1,
    )
    cost_rollouts: int = _setting(
        None, "int", "Training", "Rollouts averaged for each action's cost-to-go.", "1", low=1, high=1_000
    )
    expert_bias: float | str = _setting(
        None,
        "alpha",
        "Training",
        "How far AggreVaTe leans to the expert's action. auto goes by the costs' noise; 0 uses the raw costs.",
        "auto",
        high=1_000,
    )
    query_expert: bool = _setting(None, "flag", "Training", "GAIL also gets the expert's labels on the tree's states.")
    budget: int | None = _setting(
        None, "int", "Training", "Environment steps for the search on return.", "by simulator", high=10**13
    )
    time_limit: float | None = _setting(
        None,
        "float",
        "Training",
        "Seconds to train. The tree then depends on the machine.",
        "none",
        low=0.1,
        high=10**7,
    )
    validation_episodes: int = _setting(100, "int", "Training", "Episodes that score each round.", low=2, high=100_000)
    test_episodes: int | None = _setting(
        None, "int", "Training", "Fresh episodes behind the reported return.", "1000; slow 100", low=2, high=1_000_000
    )
    jobs: int | None = _setting(None, "int", "Training", "Processes for slow work.", "all cores", low=1, high=1_024)

    env_args: Mapping[str, Any] | None = _setting(None, "pairs", "Inputs", "Constructor arguments: a=1,b=true or JSON.")
    max_steps: int | None = _setting(
        None, "int", "Inputs", "Most steps in an episode.", "its own; 1000 if endless", low=1, high=1_000_000
    )
    feature_names: tuple[str, ...] = _setting((), "names", "Inputs", "Your names for the features, comma-separated.")
    action_names: tuple[str, ...] = _setting((), "names", "Inputs", "Your names for the actions, comma-separated.")
    vecnormalize: str | None = _setting(
        None, "path", "Inputs", f"The expert's VecNormalize file, or {NO_FILE}.", "its own, if nearby"
    )
    onnx_output: str | None = _setting(None, "text", "Inputs", "The ONNX output that is the action.", "by evidence")
    onnx_rescale: bool | None = _setting(
        None, "flag", "Inputs", "Stretch an ONNX action from -1…1 to the action's range.", "by evidence"
    )
    demos: Any = _setting(None, "table", "Inputs", "Recordings to learn from, in place of an expert.")
    action_column: str = _setting("action", "text", "Inputs", "The column of the recordings that holds the label.")
    action_type: str | None = _setting(
        None,
        "choice",
        "Inputs",
        "Whether the labels are classes or quantities.",
        "by their values",
        choices=("discrete", "continuous"),
    )
    features: tuple[str, ...] = _setting((), "names", "Inputs", "The only columns that the tree may use.")
    ignore: tuple[str, ...] = _setting((), "names", "Inputs", "Columns that the tree may not use.")

    @classmethod
    def parse(cls, given: Mapping[str, Any], config: str | PathLike[str] | None = None) -> Self:
        """Settings from typed text or Python values, over those in a TOML file. Empty values mean the default."""
        values = read_config(Path(config)) if config else {}
        values |= {name: value for name, value in given.items() if value is not None}
        return cls(**parse_values(values))

    def to_json(self) -> dict[str, Any]:
        """Plain values, in which a Python object is only described."""
        values = {name: getattr(self, name) for name in OPTIONS}
        values["expert"] = "<array>" if hasattr(self.expert, "tolist") else self.expert
        plain: dict[str, Any] = to_plain(values)
        return plain


OPTIONS: dict[str, Option] = {declared.name: declared.metadata["option"] for declared in fields(Settings)}
# These may name a file.
SOURCES = tuple(name for name, option in OPTIONS.items() if option.kind in ("source", "path", "table"))
OF_TABLES = ("action_column", "action_type", "features", "ignore")  # they say how to read `demos`


def is_object(source: Any) -> bool:
    """Whether an environment or expert is a Python object, or the stored description of one."""
    return source is not None and (not isinstance(source, str) or source.startswith("<"))


def names_code(settings: Settings) -> bool:
    """Whether loading these settings would import a module or run a file of their choosing."""
    sources = [source for source in (settings.env, settings.expert) if isinstance(source, str)]
    imports = isinstance(settings.env, str) and ":" in settings.env
    return imports or _has_text(settings.env_args) or any(split_reference(source) for source in sources)


def _has_text(arguments: Any) -> bool:
    """Whether constructor arguments hold more than plain words and numbers, and so might name a file."""
    if isinstance(arguments, Mapping | list | tuple):
        return any(map(_has_text, arguments.values() if isinstance(arguments, Mapping) else arguments))
    return isinstance(arguments, str) and any(mark in arguments for mark in "./\\:")


def absolute(source: Any, base: Path = Path()) -> Any:
    """A source with its file made absolute, so that a run finds it from any folder."""
    if source is None or is_object(source) or source in (*BUILT_IN_EXPERTS, NO_FILE):
        return source
    if reference := split_reference(source):
        return f"{(base / reference[0]).absolute()}:{reference[1]}"
    path = base / Path(source).expanduser()
    is_file = path.suffix.lower() in (".zip", ".onnx", ".npy", ".npz", ".pkl", ".csv", ".tsv", ".parquet")
    is_id = not path.suffix and "-v" in path.name and not (path / "data").is_dir()
    return str(path.absolute()) if is_file or (not is_id and path.exists()) else source


def read_config(path: Path) -> dict[str, Any]:
    """Settings from a TOML file. The files that it names are relative to it."""
    return relative_to(parse_values(read_toml(path)), path.parent)


def relative_to(values: dict[str, Any], base: Path) -> dict[str, Any]:
    return values | {name: absolute(values[name], base) for name in SOURCES if name in values}


def parse_values(given: Mapping[str, Any]) -> dict[str, Any]:
    values = {}
    for key, raw in given.items():
        name = key.replace("-", "_")
        if name not in OPTIONS:
            raise InputError(f"There is no setting {key!r}.", suggest(name, OPTIONS))
        if (value := parse_value(name, raw)) is not None:
            values[name] = value
    return values


def parse_value(name: str, raw: Any) -> Any:
    return OPTIONS[name].parse(name, raw)
