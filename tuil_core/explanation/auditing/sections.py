"""The parts of an audit as sentences and tables. Each table's last column holds words, and may be long."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tuil_core.base.names import listed
from tuil_core.base.wording import percent, plural, score
from tuil_core.explanation.auditing.findings import Finding, starts_text
from tuil_core.explanation.auditing.records import (
    BadEpisode,
    Case,
    Difference,
    Effect,
    Failures,
    LeafFigures,
    Reliance,
    Stability,
)
from tuil_core.tree.text import number

PARTS = ("Findings", "Leaves", "Regions", "Features", "Failures", "Stability")
_ROLES = {
    "unused": "it does not use it",
    "needed": "it needs it",
    "not needed": "it earns as much without it",
    "unclear": "too noisy to tell",
    "irrelevant": "fault: it uses what does not matter",
    "harmful": "fault: it does better without it",
    None: "",
}


class Row(NamedTuple):
    cells: tuple[str, ...]
    case: Case | None = None


class Section(NamedTuple):
    title: str
    sentences: list[str]
    header: tuple[str, ...] = ()
    rows: Sequence[Row] = ()


def of_findings(sentences: list[str], found: list[Finding]) -> Section:
    rows = [Row((finding.kind, finding.text), finding.case) for finding in found]
    return Section("Findings", sentences, ("kind", "finding"), rows)


def of_leaves(leaves: list[LeafFigures]) -> Section:
    def reached(leaf: LeafFigures) -> str:
        return percent(leaf.agent_share if leaf.tree_share is None else leaf.tree_share)

    whose = "the saved states" if leaves[0].tree_share is None else "the tree's own steps"
    about = (
        f"For each leaf: its share of {whose}, and how often the agent takes its action in the states that reach it."
    )
    rows = [Row((leaf.action, reached(leaf), percent(leaf.agreement), leaf.rule), leaf.case) for leaf in leaves]
    return Section("The tree's leaves", [about], ("action", "reached", "agent agrees", "rule"), rows)


def of_regions(regions: list[Difference], *, played: bool) -> Section:
    def row(found: Difference) -> Row:
        other = f"not {found.other_action}" + ", like the tree" * found.copied
        words = f"{found.rule}: the agent takes {found.agent_action}, {other}"
        shares = percent(max(found.agent_share, found.tree_share or 0)), percent(found.disagreement)
        return Row((*[_cost(found)] * played, *shares, words), found.case)

    about = "Each row has a region's share of the states, and how often the agent differs there."
    if played:
        about += " Its cost is the return that an episode loses, and says whose action is the worse one."
    header = (*["cost"] * played, "states", "differs", "region")
    sentences = [about if regions else "There is no region in which the agent mostly does something else."]
    return Section("Where the agent does something else", sentences, header, list(map(row, regions)))


def _cost(found: Difference) -> str:
    if not (effect := found.effect) or not effect.mean:
        return "none"
    if abs(effect.mean) < 2 * effect.error:
        return f"none (± {score(2 * effect.error)})"
    who = "tree" if effect.mean < 0 else "agent"
    return f"{who} {'loses' if effect.real else 'may lose'} {score(abs(effect.mean))}"


def _change(effect: Effect | None) -> str:
    if effect is None:
        return "–"
    return "+" * (effect.mean > 0) + score(effect.mean) + f" ± {score(2 * effect.error)}" * bool(effect.error)


def of_features(features: list[Reliance]) -> Section:
    sentences = ["Each share says how often the action changes when the feature gets its value from another state."]
    header: tuple[str, ...] = ("tree", "feature")
    rows = [Row((percent(found.tree), found.feature)) for found in features]
    if any(found.role for found in features):
        sentences.append("For the change in return, the agent plays with the feature held at its median.")
        header = ("feature", "agent", "tree", "return without", "for the agent")
        rows = [
            Row((found.feature, percent(found.agent), percent(found.tree), _change(found.effect), _ROLES[found.role]))
            for found in features
        ]
    title = f"What the {'agent' if len(header) > 2 else 'tree'} depends on"
    return Section(title, sentences, header, rows)


def of_failures(failures: Failures | None) -> Section:
    title = "Where the agent fails"
    if failures is None:
        return Section(title, ["This needs the environment and the agent."])

    def row(found: BadEpisode) -> Row:
        start = listed([f"{name} {number(value, 3)}" for name, value in found.start.items()])
        earned = (found.agent_return, found.agent_fails), (found.tree_return, found.tree_fails)
        cells = (score(total) + " fails" * fails for total, fails in earned)
        return Row((str(found.seed), *cells, start), Case(found.seed, agent=True))

    sentences = [
        f"It failed in {failures.failed or 'none'} of {plural(failures.episodes, 'episode')}. A failure earns less "
        f"than {score(failures.threshold)} without a hard start to excuse it, or ends otherwise than good episodes do.",
        *map(starts_text, failures.starts),
        *["No rule on the start tells the failures apart."] * bool(failures.failed and not failures.starts),
        "These are its worst episodes, with the tree's return from the same start.",
    ]
    return Section(title, sentences, ("seed", "agent", "tree", "start"), list(map(row, failures.worst)))


def _span(values: Sequence[float], show: Callable[[float], str]) -> str:
    return " to ".join(dict.fromkeys([show(min(values)), show(max(values))]))


def of_stability(found: Stability | None) -> Section:
    title = "What stays the same over seeds"
    if found is None:
        return Section(title, ["This is measured on request, by training again from other seeds."])
    sentences = [
        f"With {plural(len(found.seeds), 'other seed')}, the trees have {_span(found.sizes, str)} nodes, "
        f"and agree with this one on {_span(found.agreements, percent)} of the states.",
        "A part comes back if another tree treats nine in ten of its states alike.",
    ]
    rows = [
        Row(("leaf" if node.leaf else "test", percent(node.share), f"{node.count} of {len(found.seeds)}", node.text))
        for node in found.nodes
    ]
    return Section(title, sentences, ("node", "states", "comes back", "part"), rows)
