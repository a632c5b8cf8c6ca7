"""The manual's examples run, and its references are complete."""

import re
import shlex
from pathlib import Path

import pytest
from helpers import ROOT

import tuil_core
from tuil_core.base.options import flag
from tuil_core.base.settings import OPTIONS
from tuil_core.study.plan import Plan

PAGES = sorted((ROOT / "docs").glob("*.md"))
BLOCK = re.compile(r"^(?:`([\w.]+)`:\n\n|(<!-- not run -->)\n)?```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def test_the_examples_run(tuil, monkeypatch, tmp_path):
    """A block under a file's name is saved as that file. The pages share one cache of experts."""
    monkeypatch.syspath_prepend(tmp_path)
    for page in PAGES:
        names = {}
        for file, skipped, language, code in BLOCK.findall(page.read_text("utf-8")):
            if file:
                Path(file).write_text(code)
            elif language == "python":
                exec(code, names)
            elif language == "sh" and not skipped:
                for line in code.replace("\\\n", "").splitlines():
                    program, *arguments = shlex.split(line)
                    assert (program, tuil(*arguments)[0]) == ("tuil", 0), f"{page.name}: {line}"


@pytest.mark.parametrize("page", [*PAGES, ROOT / "README.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists()


def test_the_references_are_complete():
    commands, python = ((ROOT / "docs" / name).read_text("utf-8") for name in ("commands.md", "python.md"))
    assert [name for name, option in OPTIONS.items() if f"`{flag(name)}` | {option.help}" not in commands] == []
    assert [name for name in tuil_core.__all__ if name not in python] == []


@pytest.mark.parametrize("file", sorted((ROOT / "benchmarks/studies").glob("*.toml")), ids=lambda file: file.name)
def test_the_shipped_studies_are_valid(file):
    assert len(Plan.read(file).cells) >= 40
