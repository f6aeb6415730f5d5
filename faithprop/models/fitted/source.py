"""A recipe as Python source that needs only NumPy, pandas and the model's library.

Every piece of data goes through `repr`, which keeps text as text and floats exact.
"""

import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from faithprop.models.fitted.recipe import Recipe

_WIDTH = 96


def model_source(recipe: Recipe) -> tuple[list[str], str]:
    """The imports, and the statements that leave the fitted estimator in `model`."""
    imports = ["import numpy as np", *["import pandas as pd"] * bool(recipe.categorical)]
    imports.append(f"from {recipe.family.module} import {recipe.estimator}")
    lines = _table_function(recipe) if recipe.categorical else []
    lines.append(f"X = {table_source(recipe, recipe.rows)}")
    lines.append(f"y = {_listed('np.array([', map(repr, recipe.y.tolist()), '])')}")
    fit = ["X", "y"]
    if recipe.weights is not None:
        lines.append(f"weights = {_listed('np.array([', _numbers(recipe.weights), '])')}")
        fit.append("sample_weight=weights")
    if recipe.stops_early:
        fit += ["eval_set=[(X, y[::-1])]", *_keywords(recipe.family.quiet_validation.items())]
    arguments = _keywords(recipe.arguments.items())
    lines.append(_listed(f"model = {recipe.estimator}(", arguments, ")"))
    lines.append(f"model.fit({', '.join(fit)})")
    return imports, "\n".join(lines)


def table_source(recipe: Recipe, rows: ArrayLike) -> str:
    """An expression equal to `recipe.table(rows)`, for use after `model_source`."""
    listed = (f"[{', '.join(_numbers(row))}]" for row in np.atleast_2d(rows))
    if recipe.categorical:
        return _listed("table([", listed, "])")
    return _listed("np.array([", listed, "])")


def _table_function(recipe: Recipe) -> list[str]:
    lines = [
        "def table(rows):",
        '    """Rows hold the codes of categories, and NaN for gaps."""',
        f"    frame = pd.DataFrame(rows, columns={recipe.names!r}, dtype=float)",
    ]
    for column in recipe.categorical:
        cells, levels = f"frame[{recipe.names[column]!r}]", list(recipe.levels[column])
        lines.append(
            f"    codes = {cells}.round().clip(0, {len(levels) - 1}).fillna(-1).astype(int)"
        )
        lines.append(f"    {cells} = pd.Categorical.from_codes(codes, {levels!r})")
    return [*lines, "    return frame", "", ""]


def _numbers(values: Iterable[float]) -> list[str]:
    return [
        repr(float(value)).replace("nan", "np.nan").replace("inf", "np.inf") for value in values
    ]


def _keywords(items: Iterable[tuple[str, Any]]) -> list[str]:
    return [f"{name}={value!r}" for name, value in items]


def _listed(opening: str, items: Iterable[str], closing: str) -> str:
    """On one line if that fits, and otherwise on indented lines that break between items."""
    # A no-break space holds each item together; `repr` never leaves one unescaped.
    text = ", ".join(item.replace(" ", "\xa0") for item in items)
    if len(opening + text) > _WIDTH - len("weights = "):
        lines = textwrap.wrap(text, _WIDTH, break_long_words=False, break_on_hyphens=False)
        text = "".join(f"\n    {line}" for line in lines) + ",\n"
    return opening + text.replace("\xa0", " ") + closing
