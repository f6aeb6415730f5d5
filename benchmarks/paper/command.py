"""Rerun Tables 2–8 of "Towards a Theory of Faithfulness", as published and mended.

The exit status is 1 if a cell is outside its tolerance, and 2 if the benchmark could not run.
"""

import argparse
import json
import math
import sys
from dataclasses import asdict
from pathlib import Path
from time import perf_counter

from benchmarks.paper import datasets, experiment
from benchmarks.paper.cells import Cell, cells_of
from benchmarks.paper.layout import render
from faithprop.errors import UsageError

QUICK_ROWS = 5


def main(arguments: list[str] | None = None) -> int:
    parser, start = _parser(), perf_counter()
    options = parser.parse_args(arguments)
    if options.rows is not None and options.rows < 1:
        parser.error("--rows must be at least 1")
    if not 0 <= options.seed < 2**32:
        parser.error("--seed must be from 0 to 2³² − 1")
    # Checked now, so that a typing mistake does not cost a whole run.
    if options.json and (options.json.is_dir() or not options.json.parent.is_dir()):
        parser.error(f"--json needs a file in a folder that exists, not {options.json}")
    try:
        splits = datasets.load(options.data_dir)
    except UsageError as error:
        parser.error(str(error))

    cells = []
    for classifier in [options.classifier] if options.classifier else experiment.CLASSIFIERS:
        for data in splits:
            print(f"explaining {classifier} on {data.name}", file=sys.stderr)
            cells += cells_of(experiment.run(classifier, data, options.rows, options.seed))
    print(render(cells))
    if options.rows is not None:
        print(f"Tables 3, 7 and 8 rest on at most {options.rows} test rows of each data set.")
    seconds = perf_counter() - start
    print(f"Took {seconds:.0f} s with seed {options.seed}.")
    if options.json:
        run = {"seed": options.seed, "rows": options.rows, "seconds": seconds}
        options.json.write_text(json.dumps(run | {"cells": [*map(_record, cells)]}, indent=1))
    return int(any(cell.missed for cell in cells))


def _record(cell: Cell) -> dict:
    # Constant scores have no rank correlation, and JSON has no NaN.
    value = cell.value if math.isfinite(cell.value) else None
    return asdict(cell) | {"value": value, "missed": cell.missed}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.paper", description=__doc__)
    parser.add_argument(
        "--data-dir",
        type=Path,
        help="a folder with any of the authors' bknt.csv, pima.csv and wdbc.csv; WDBC needs none",
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the cells here")
    parser.add_argument("--classifier", choices=experiment.CLASSIFIERS, help="run only this one")
    parser.add_argument("--seed", type=int, default=0, help="the explainers' seed (default 0)")
    size = parser.add_mutually_exclusive_group()
    size.add_argument("--rows", type=int, help="explain only the first so many test rows")
    size.add_argument(
        "--quick", dest="rows", action="store_const", const=QUICK_ROWS, help=f"--rows {QUICK_ROWS}"
    )
    return parser
