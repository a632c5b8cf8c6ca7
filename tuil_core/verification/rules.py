"""Rules, decided over the whole state space."""

import re
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from tuil_core.base import files
from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError
from tuil_core.runs import Run
from tuil_core.tree import Tree
from tuil_core.tree.space import Missing, StateSpace
from tuil_core.verification.language import Rule, parse_rule
from tuil_core.verification.rounding import assumptions, used_by, widened
from tuil_core.verification.verdict import Verdict, state_text

_TOML = re.compile(r"""\[|["']?(rules?|name|title|when|then)["']?\s*=""")  # how its first line starts, and no rule does
_FORM = 'In TOML, write rules = ["always left"], or [[rule]] tables with when = "x > 0" and then = "left".'


def verify_rules(run: Run, rules: Sequence[str], file: str | PathLike[str] | None) -> list[Verdict]:
    """A verdict for each rule, and for each one in a file."""
    parsed = [parse_rule(text, run.schema) for text in (*rules, *(read_rules(Path(file)) if file else ()))]
    space = run.space
    return [decide(run.tree, space, rule) for rule in parsed]


def read_rules(path: Path) -> list[str]:
    """A rule a line, as `export` writes them, or TOML."""
    with files.reading(path, "file of rules"):
        lines = [line for line in map(str.strip, files.read_text(path).splitlines()) if line and line[0] != "#"]
    if lines and not _TOML.match(lines[0]):
        return lines
    content = files.read_toml(path)
    if unknown := set(content) - {"rules", "rule"}:
        raise InputError(f"{path} has the unknown key {min(unknown)!r}.", _FORM)
    texts: list[str] = []
    for item in (item for value in content.values() for item in (value if isinstance(value, list) else [value])):
        if isinstance(item, dict) and "then" in item and set(item) <= {"name", "when", "then"}:
            item = f"when {item['when']} then {item['then']}" if "when" in item else f"always {item['then']}"
        if not isinstance(item, str):
            raise InputError(f"Rule {len(texts) + 1} of {path} is not in a form that tuil reads.", _FORM)
        texts.append(item)
    if not texts:
        raise InputError(f"{path} holds no rules.", _FORM)
    return texts


def decide(tree: Tree, space: StateSpace, rule: Rule) -> Verdict:
    """Where rounding blurs the rule, a proof has to cover the blur, and a counterexample has to avoid it."""
    widest, narrowest = _blurred(rule, space, 1), _blurred(rule, space, -1)
    if all(space.find(case) is Missing.EMPTY for case in widest.cases):
        raise InputError(
            f"No state meets the conditions of {rule.text[:200]!r}.", "Check its signs and ranges.", "rule"
        )
    breaches = list(_breaches(tree, space, narrowest))
    if breaches and not isinstance(state := breaches[-1][1], Missing):
        action = tree.schema.actions.describe(tree.act(state[None])[0])
        note = f"The tree chooses {action} at {state_text(tree.schema, state)}."
        return Verdict(rule.text, "refuted", [note], state.tolist())
    if doubtful := breaches or (widest != narrowest and list(_breaches(tree, space, widest))):
        note = f"Left undecided by float32 rounding: the rule's edge touches the region of node {doubtful[0][0]}."
        return Verdict(rule.text, "undecided", [f"{note} Give it a margin."])
    named = {feature for case in rule.cases for terms in case for feature, _ in terms}
    return Verdict(rule.text, "proved", ["It holds in every state.", *assumptions(space, named | used_by(tree))])


def _blurred(rule: Rule, space: StateSpace, sign: int) -> Rule:
    """For a positive sign, the most that the rule could ask."""
    allowed: Any = [widened(item, None, -sign) if isinstance(item, dict) else item for item in rule.allowed]
    return Rule(rule.text, [widened(case, space, sign) for case in rule.cases], allowed)


def _breaches(tree: Tree, space: StateSpace, rule: Rule) -> Iterator[tuple[int, Array | Missing]]:
    """Leaves that may break the rule, up to the first that comes with a state to show it."""
    for case in rule.cases:
        for index, leaf, region in tree.leaf_regions(case):
            if not rule.permits(leaf.action) and (state := space.find(region)) is not Missing.EMPTY:
                yield index, state
                if not isinstance(state, Missing):
                    return
