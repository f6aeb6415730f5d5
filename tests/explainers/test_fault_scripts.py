"""The scripts that confirm the libraries' faults, against the versions that the manual lists."""

import ast
import re
import runpy
from importlib.metadata import version
from pathlib import Path

import pytest

from benchmarks.hunt import network_searches, searches

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "libraries.md").read_text(encoding="utf-8")
LISTED = dict(re.findall(r"^\| \[.*\]\(faults/(.*)\.py\).*\| (.*) \|$", PAGE, re.MULTILINE))


def imported(script):
    nodes = list(ast.walk(ast.parse(script.read_text(encoding="utf-8"))))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [each.name for node in nodes if isinstance(node, ast.Import) for each in node.names]
    return {module.partition(".")[0] for module in modules}


def test_the_page_lists_every_script_and_every_fault_that_the_hunt_counts():
    assert set(LISTED) == {script.stem for script in (DOCS / "faults").glob("*.py")}
    every = [*searches.SEARCHES, *network_searches.SEARCHES]
    assert {name for search in every for name in search.faults} <= set(LISTED)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("fault", LISTED)
def test_a_script_shows_its_fault_without_faithprop(fault, capsys):
    script, library = DOCS / "faults" / f"{fault}.py", fault.partition("-")[0]
    assert "faithprop" not in imported(script)
    for module in sorted(imported(script)):
        pytest.importorskip(module)
    with pytest.raises((SystemExit, Exception)) as ending:
        runpy.run_path(str(script))
    shown = ending.type is SystemExit and bool(ending.value.code)
    if not shown and version(library) not in LISTED[fault].split(", "):
        outcome = "is right" if ending.type is SystemExit else "refuses the model"
        pytest.skip(f"{library} {version(library)} {outcome}, and is not listed for {fault}")
    assert shown, ending.value
    assert re.search("given .* right ", capsys.readouterr().out, re.DOTALL)
