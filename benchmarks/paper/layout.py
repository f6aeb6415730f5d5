"""Cells as plain-text tables."""

from collections.abc import Sequence

import pandas as pd

from benchmarks.paper.cells import Cell

TITLES = {
    "2": "Table 2: accuracy and F1 on the test rows",
    "3": "Table 3: mean Spearman correlation with the LR weights",
    "4": "Table 4: LR weights and scores at the first test row of BKNT",
    "5": "Table 5: LR weights and scores at the first test row of PIMA",
    "6": "Table 6: LR weights and scores at the first test row of WDBC",
    "7": "Table 7: mean Spearman correlation with the MLP's slopes",
    "8": "Table 8: milliseconds for one explanation, on other hardware than the paper's",
    "signs": "Not in the paper: the share of test rows with a wrong sign (Definition 1)",
}
LEGEND = """\
Cells are: measured [the paper's]. A * marks one that is outside its tolerance.
As published, SHAP explains class 0, and SILO explains training row i for test row i.
Mended, both explain class 1 at the test row. LIME/std is LIME in the features' own units."""


def render(cells: Sequence[Cell]) -> str:
    blocks = [LEGEND]
    for table, title in TITLES.items():
        own = [cell for cell in cells if cell.table == table]
        variants = dict.fromkeys(cell.variant for cell in own)
        for variant in variants:
            shown = [cell for cell in own if cell.variant == variant]
            suffix = {"published": ", as published", "mended": ", mended"}[variant]
            heading = title + suffix if len(variants) > 1 else title
            blocks.append("\n".join([heading, _grid(shown), *_notes(shown)]))
    judged = [cell for cell in cells if cell.tolerance is not None]
    within = sum(not cell.missed for cell in judged)
    return "\n\n".join(
        [*blocks, f"{within} of {len(judged)} cells with a tolerance are within it."]
    )


def _grid(cells: Sequence[Cell]) -> str:
    rows: dict[str, dict[str, str]] = {}
    for cell in cells:
        paper = "" if cell.paper is None else f" [{cell.paper:6.3f}]"
        rows.setdefault(cell.row, {})[cell.column] = f"{'*' * cell.missed}{cell.value:.3f}{paper}"
    return pd.DataFrame.from_dict(rows, orient="index").to_string(col_space=9)


def _notes(cells: Sequence[Cell]) -> list[str]:
    return [
        f"{cell.row}, {cell.column}: rows that the audit could not rank, "
        f"and that count with the gradient in its place: {cell.unmeasured_rows}"
        for cell in cells
        if cell.unmeasured_rows
    ]
