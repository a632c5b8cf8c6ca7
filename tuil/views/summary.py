"""Runs, scores, verdicts and explanations in words."""

from typing import TYPE_CHECKING

from rich.text import Text

from tuil.views.style import ACCENT, FAINT, GOOD, WARN, action_text, percent, plural, score
from tuil_core.base.errors import TuilError, printable
from tuil_core.base.statistics import Score
from tuil_core.runs import FrontierPoint, Run
from tuil_core.tree.text import number

if TYPE_CHECKING:
    from tuil_core.explanation.reasons import Explanation
    from tuil_core.verification.verdict import Verdict
    from tuil_core.workflows.evaluate import Accuracy
    from tuil_core.workflows.findings import Check

RUN_COLUMNS = ("name", "environment", "algorithm", "return", "agree", "nodes", "created")
FRONTIER_COLUMNS = ("nodes", "terms", "return", "95% interval", "agree", "on its own states")
_VERDICTS = {
    "proved": ("✓ proved", GOOD),
    "tested": ("✓ tested", GOOD),
    "refuted": ("✗ refuted", WARN),
    "undecided": ("? undecided", WARN),
    "measured": ("• measured", ACCENT),
}


def _field(name: str, value: str, remark: str = "") -> Text:
    return Text.assemble((f"{name:<10}", FAINT), (value, "bold"), (f" {remark}".rstrip(), FAINT))


def _interval(result: Score) -> str:
    return " to ".join(map(score, result.interval))


def score_lines(result: Score) -> list[Text]:
    capped = f", {result.capped:,} to the time limit" if result.capped else ""
    return [
        _field("return", f"{score(result.mean)} ± {score(result.std)}", f"over {plural(result.episodes, 'episode')}"),
        _field("95% CI", _interval(result), f"worst {score(result.worst)}{capped}"),
    ]


def evaluation_lines(result: "Score | Accuracy") -> list[Text]:
    if isinstance(result, Score):
        return score_lines(result)
    return [_field("accuracy", f"{result.fidelity:.1%}", f"on {plural(result.rows, 'row')}"), *note_lines(result.notes)]


def run_lines(run: Run) -> list[Text]:
    if (result := run.result) is None:
        return [Text(f"This run is {run.status}, and has no tree yet.")]
    lines = score_lines(result.score) if result.score else []
    if run.verdict:
        lines.insert(0, Text(run.verdict, "bold"))
    if run.status != "finished":
        lines.insert(0, Text(f"This run is {run.status}. This is its best tree so far.", WARN))
    if expert := result.expert_score:
        lines.append(_field("expert", f"{score(expert.mean)} ± {score(expert.std)}", run.expert_name))
    if result.fidelity is not None and run.settings.env is None:
        rows = "held-out" if run.settings.algo else "the given"
        lines.append(_field("accuracy", f"{result.fidelity:.1%}", f"on {rows} rows"))
    elif result.fidelity is not None:
        own = "" if result.own_fidelity is None else f", {percent(result.own_fidelity)} on its own"
        where = "the recordings" if run.settings.demos or not expert else "the expert's states"
        lines.append(_field("agreement", percent(result.fidelity), f"on {where}{own}"))
    if result.costly_disagreement is not None:
        lines.append(
            _field("costly", percent(result.costly_disagreement), "of its states, where disagreeing loses return")
        )
    if result.changed_labels is not None:
        lines.append(_field("labels", f"{result.changed_labels:.1%} changed", "from the expert's, by the costs"))
    terms = f", {run.terms:,} terms" * (run.terms != result.nodes // 2)
    before = f" ({result.raw_nodes:,} before merging)" * (result.raw_nodes != result.nodes)
    lines.append(_field("size", f"{plural(result.nodes, 'node')}{terms}, depth {result.depth}", before.strip()))
    lines.append(_field("cost", f"{result.seconds:.1f} s", f"{result.samples:,} states, {result.env_steps:,} steps"))
    return [*lines, *note_lines(run.notes)]


def note_lines(notes: list[str]) -> list[Text]:
    return [Text.assemble((f"{'note':<10}", FAINT), printable(note)) for note in notes]


def check_lines(found: "Check") -> list[Text]:
    rows = (Text.assemble((f"{name:<10}", FAINT), printable(text)) for name, text in found.rows())
    return [Text(printable(found.env), "bold"), *rows, *note_lines(found.notes)]


def run_title(run: Run) -> Text:
    parent = f" of {run.parent}" if run.parent else ""
    return Text.assemble(
        (printable(run.name), "bold"), (f"  {run.env_name} · {run.origin}{parent} · seed {run.settings.seed}", FAINT)
    )


def run_cells(run: Run) -> list[str]:
    result = run.result
    earned = score(result.score.mean) if result and result.score else "–"
    return [
        printable(run.name) + f" ({run.status})" * (run.status != "finished"),
        *(run.env_name, run.origin, earned, percent(result.fidelity if result else None)),
        *(str(result.nodes) if result else "–", f"{run.created.astimezone():%Y-%m-%d %H:%M}"),
    ]


def frontier_cells(point: FrontierPoint) -> list[str]:
    earned = point.score
    shown = (f"{score(earned.mean)} ± {score(earned.std)}", _interval(earned)) if earned else ("–", "–")
    return [str(point.nodes), str(point.terms or "–"), *shown, percent(point.fidelity), percent(point.own_fidelity)]


def error_lines(error: TuilError) -> list[Text]:
    return [Text(printable(error.message), f"bold {WARN}"), Text(printable(error.hint))]


def verdict_lines(verdict: "Verdict") -> list[Text]:
    word, ink = _VERDICTS[verdict.status]
    notes = (Text(f"  {printable(note)}") for note in verdict.notes)
    return [Text.assemble((word, f"bold {ink}"), "  ", (printable(verdict.claim), "bold")), *notes]


def why_lines(explanation: "Explanation", *, alternative: bool = True) -> list[Text]:
    """The path in a sentence, the nearest other action, and the margin to each threshold."""
    actions, sentence = explanation.schema.actions, Text(explanation.sentence)
    name = action_text(actions, explanation.action)
    sentence.stylize(name.style, start := explanation.sentence.index("chooses ") + 8, start + len(name))
    lines = [sentence]
    if explanation.outside:
        lines.insert(0, Text(f"⚠ Outside the training data: {', '.join(explanation.outside[:6])}.", WARN))
    if explanation.caveat:
        lines.insert(0, Text(f"≠ {explanation.caveat}", f"bold {WARN}"))
    if alternative and (other := explanation.why_not()):
        changes = ", ".join(f"{name} {now} → {then}" for name, now, then in other.changes)
        question = ("Why not ", FAINT), action_text(actions, other.action), ("? ", FAINT)
        lines.append(Text.assemble(*question, f"That takes {changes}."))
    for reason in explanation.reasons:
        margin = f"{number(reason.margin, 3)} {reason.unit}".strip()
        lines.append(Text.assemble((f"{reason.text}, margin ", FAINT), margin))
    return lines


def fitted(lines: list[Text], width: int) -> list[Text]:
    """Figures without their remarks, where a line is too long for both."""
    remarked = (line.cell_len > width and len(line.spans) == 3 for line in lines)
    return [line[: line.spans[-1].start] if cut else line for line, cut in zip(lines, remarked, strict=True)]
