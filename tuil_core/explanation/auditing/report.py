"""A finished audit, as figures, as JSON and as a page."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from tuil_core.base import files
from tuil_core.base.errors import InputError
from tuil_core.base.markup import heading, page, panel, paragraph, table
from tuil_core.explanation.auditing import findings, sections
from tuil_core.explanation.auditing.records import Difference, Failures, LeafFigures, Reliance, Stability
from tuil_core.tree import Tree
from tuil_core.tree.display import tree_html


@dataclass(frozen=True, repr=False)
class Audit:
    """`failures` is None where the agent could not be played, and `notes` say what could not be measured."""

    run: Path
    title: str
    verdict: str  # how far the tree stands for the agent
    tree: Tree
    leaves: list[LeafFigures]
    regions: list[Difference]
    features: list[Reliance]
    failures: Failures | None = None
    stability: Stability | None = None
    notes: list[str] = field(default_factory=list)

    @cached_property
    def findings(self) -> list[findings.Finding]:
        """The agent's own faults."""
        return findings.findings(self.regions, self.features, self.failures)

    @cached_property
    def summary(self) -> str:
        return findings.summary(self.findings, examined=self.failures is not None)

    @cached_property
    def sections(self) -> list[sections.Section]:
        """Each of `PARTS` in words, as the command, the app and the page show it."""
        remarks = findings.remarks(self.regions, self.features, sound=not self.findings)
        return [
            sections.of_findings([*filter(None, [self.verdict]), self.summary, *remarks, *self.notes], self.findings),
            sections.of_leaves(self.leaves),
            sections.of_regions(self.regions, played=self.failures is not None),
            sections.of_features(self.features),
            sections.of_failures(self.failures),
            sections.of_stability(self.stability),
        ]

    def __repr__(self) -> str:
        return "\n".join([self.summary, *(finding.text for finding in self.findings)])

    def _repr_html_(self) -> str:
        return self._panel(3, most=30)

    def _panel(self, level: int, most: int | None = None) -> str:
        parts = [heading(self.title, level)]
        for section in self.sections:
            parts += [heading(section.title, level + 1), *map(paragraph, section.sentences)]
            if rows := section.rows[:most]:
                parts.append(table((row.cells for row in rows), section.header, "prose"))
            if len(rows) < len(section.rows):
                parts.append(paragraph(f"The saved page has all {len(section.rows):,} rows.", "note"))
        return panel(*parts, heading("The tree", level + 1), tree_html(self.tree))

    def to_json(self) -> dict[str, Any]:
        return {
            "run": str(self.run),
            "verdict": self.verdict,
            "summary": self.summary,
            "findings": list(map(asdict, self.findings)),
            "leaves": list(map(asdict, self.leaves)),
            "regions": list(map(asdict, self.regions)),
            "features": list(map(asdict, self.features)),
            "failures": self.failures and asdict(self.failures),
            "stability": self.stability and asdict(self.stability),
            "notes": self.notes,
        }

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write one self-contained HTML page."""
        content = page(self.title, self._panel(1)).encode()
        files.write_output(check_page(path, overwrite=overwrite), content, overwrite=overwrite)


def check_page(path: str | PathLike[str], *, overwrite: bool) -> Path:
    target = Path(path).expanduser()
    if target.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"An audit is saved as a page, and {path} does not end in .html.", "Name it FILE.html.")
    files.check_output(target, overwrite=overwrite)
    return target
