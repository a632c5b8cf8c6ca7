"""A study's results, which can be saved as a document."""

from os import PathLike
from pathlib import Path

from tuil_core.base import files
from tuil_core.base.errors import InputError
from tuil_core.study.formats import WRITERS
from tuil_core.study.results import Results


class Report(Results):
    def _repr_html_(self) -> str:
        from tuil_core.study.page import to_panel

        return to_panel(self)

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """As .json, .csv, .md, .tex or .html."""
        check_report_path(path := Path(path), overwrite=overwrite)
        files.write_output(path, WRITERS[path.suffix.lower()](self).encode(), overwrite=overwrite)


def check_report_path(path: Path, *, overwrite: bool) -> None:
    if path.suffix.lower() not in WRITERS:
        raise InputError(f"A report cannot be saved as {path.name}.", f"End its name with {', '.join(WRITERS)}.")
    files.check_output(path, overwrite=overwrite)
