"""A run's tree as text or as a file."""

from os import PathLike
from pathlib import Path

from tuil_core.base import files
from tuil_core.base.errors import InputError, suggest
from tuil_core.export import FORMATS, Export
from tuil_core.runs import RunLike, load_run
from tuil_core.tree import Tree


def export_tree(
    run: RunLike | Tree,
    format: str | None = None,
    output: str | PathLike[str] | None = None,
    *,
    overwrite: bool = False,
) -> str | bytes:
    """The tree in one of `FORMATS`, also written to `output` if given. The default is that file's format, or Python."""
    path = Path(output).expanduser() if output else None
    by_suffix = {suffix: name for name, suffix in FORMATS.items()}
    chosen = format.lower() if format else by_suffix.get(path.suffix.lower()) if path else "python"
    if chosen is None:
        raise InputError(
            f"The name {output} does not tell the format.", f"Add --format. {suggest('', FORMATS)}", "format"
        )
    if chosen not in FORMATS:
        raise InputError(f"There is no format {format!r}.", suggest(chosen, FORMATS), "format")
    name = path.stem if path else "policy"
    if isinstance(run, Tree):
        export = Export(run, name=name)
    else:
        run = load_run(run)
        export = Export(run.tree, f"A decision tree for {run.env_name}", name)
    content = export.render(chosen)
    if path:
        files.write_output(path, content.encode() if isinstance(content, str) else content, overwrite=overwrite)
    return content
