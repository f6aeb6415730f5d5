"""A command's output files. None replaces an input, and each is written whole or not at all."""

import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from faithprop.cli.options import Given
from faithprop.cli.shell import show, show_error
from faithprop.errors import UsageError
from faithprop.render.junit import junit_of
from faithprop.render.markdown import markdown_of
from faithprop.render.text import of_report
from faithprop.runs.reports import GateReport, Report
from faithprop.settings import CASE_DIR
from faithprop.storage.baseline import Baseline
from faithprop.storage.files import is_stream, overlaps, require_writable, write_output


class Outputs:
    """Refuses now, not after the work, a path that cannot or must not be written."""

    def __init__(self, given: Given, *arguments: str | Path | None) -> None:
        """`arguments` are whatever else on the command line may name an input."""
        self.files, self.config, self.flags = given.files, given.config, given.flags
        self.arguments = (*arguments, given.config_file)
        for flag, path in self.files.items():
            self._require_free(flag)
            require_writable(path)

    def deliver(self, report: Report | GateReport) -> int:
        """Show the report, write the files, and return the exit status."""
        try:
            show(of_report(report))
        finally:  # A closed pipe costs no file.
            written = [self._write(flag, report) for flag in self.files]
        return report.exit_code if all(written) else 2

    def _write(self, flag: str, report: Report | GateReport) -> bool:
        path = self.files[flag]
        try:
            self._require_free(flag)  # The run may have imported modules and saved cases.
            write_output(path, _content(flag, path, report), append=flag == "markdown")
        except Exception as error:
            show_error(f"{path} was not written: {getattr(error, 'strerror', None) or error}")
            return False
        return True

    def _require_free(self, flag: str) -> None:
        path = self.files[flag]
        others = [each for name, each in self.files.items() if name != flag and not is_stream(each)]
        for other in (*others, *self._inputs()):
            if overlaps(path, other):
                raise UsageError(
                    f"--{flag} {path} would overwrite {other}, another of this command's files"
                )

    def _inputs(self) -> Iterator[Path]:
        """All that the flags and the config name, whether or not this run reads it."""
        config, here = self.config, Path.cwd()
        yield from (folder / "pyproject.toml" for folder in (here, *here.parents))
        yield from _named(self.arguments, Path())
        yield from _named((target.name for target in config.explainers.values()), config.root)
        baseline = Baseline(config.root / config.baseline)
        yield from (baseline.index, *baseline.folder.glob("*.xz"))
        tables = [(table, config.root) for table in (config.shared, *config.own.values())]
        for table, root in (*tables, (self.flags, Path())):
            yield from _named(
                map(table.get, ("model", "data", "background", "cases", "reference", "suite")), root
            )
            yield from _saved_cases(root / table.get("case_dir", CASE_DIR))
        yield from _saved_cases(config.root / CASE_DIR)
        sources = (
            getattr(each, "__dict__", {}).get("__file__") for each in [*sys.modules.values()]
        )
        yield from (Path(source) for source in sources if isinstance(source, str))


def _named(values: Iterable[object], root: Path) -> Iterator[Path]:
    for value in values:
        if isinstance(value, Path):
            yield root / value
        elif isinstance(value, str):
            # A file's own name, or `file.py:name`.
            yield from filter(Path.exists, (root / value, root / value.rsplit(":", 1)[0]))


def _saved_cases(folder: Path) -> Iterator[Path]:
    """Told by their content, since reports may share the folder."""
    files = filter(Path.is_file, folder.glob("*.json"))
    return (path for path in files if b'"property_name"' in path.read_bytes())


def _content(flag: str, path: Path, report: Any) -> bytes:
    if flag == "rows":
        from faithprop.data.tables.writing import table_bytes  # It loads pandas.

        return table_bytes(report.to_frame().reset_index(), path)
    if flag == "json":
        return (json.dumps(report.to_dict(), indent=2, allow_nan=False) + "\n").encode()
    writers = {"html": type(report).to_html, "junit": junit_of, "markdown": markdown_of}
    return str(writers[flag](report)).encode()
