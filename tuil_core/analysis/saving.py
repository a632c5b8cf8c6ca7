"""Saves a tree that did not come from training as a run of its own."""

from pathlib import Path

from tuil_core.analysis.evaluation import examine
from tuil_core.fitting.data import Dataset
from tuil_core.records import Result, Round
from tuil_core.runs import Run
from tuil_core.runs.writer import new_run
from tuil_core.task import Task
from tuil_core.tree import Tree


def save_tree(
    task: Task,
    tree: Tree,
    data: Dataset,
    *,
    env: str,
    expert: tuple[str, str],
    parent: str | None,
    out: Path | None,
    trusted: bool = True,
) -> Run:
    """Test the tree as training would, on episodes that no edit was chosen by."""
    figures = examine(task, tree)
    stage, returns = "edit" if parent else "imported", task.validate(tree)
    fidelity = task.agreement(tree, task.validation_rows)
    shape = 1, len(tree), len(tree), tree.depth
    result = Result(*shape, len(data), *task.usage, task.seconds, expert_score=task.expert_score)
    with new_run(task.settings, task.schema, out, env=env, expert=expert, parent=parent, receipt=trusted) as writer:
        writer.save_round(Round(1, stage, tree, len(tree), returns, fidelity, len(data), task.usage[0], task.seconds))
        writer.save_sample(data)
        writer.save_episodes(figures.episodes)
        writer.save_result(tree, figures.completing(result), "finished")
    return Run(writer.path, trust=trusted)
