"""The paper's data sets, scaled and split as its authors did."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import minmax_scale

from faithprop.data.tables.cells import numeric_values
from faithprop.data.tables.reading import read_table
from faithprop.errors import UsageError

# The paper's Table 1 gives BKNT five features, but the fifth column is the label.
FEATURE_COUNTS = {"PIMA": 8, "BKNT": 4, "WDBC": 30}


@dataclass(frozen=True)
class Split:
    name: str
    features: list[str]
    train: np.ndarray
    test: np.ndarray
    train_labels: np.ndarray
    test_labels: np.ndarray


def load(folder: Path | None) -> list[Split]:
    """WDBC, and whichever of the authors' files `folder` holds."""
    splits = {"WDBC": split("WDBC", bundled_wdbc())}
    if folder is not None:
        paths = {name: folder / f"{name.lower()}.csv" for name in FEATURE_COUNTS}
        found = {name: path for name, path in paths.items() if path.is_file()}
        if not found:
            wanted = ", ".join(path.name for path in paths.values())
            raise UsageError(f"{folder} holds none of {wanted}")
        splits |= {name: split(name, read_table(path)) for name, path in found.items()}
    return [splits[name] for name in FEATURE_COUNTS if name in splits]


def bundled_wdbc() -> pd.DataFrame:
    """scikit-learn's copy in the authors' form: two decimals, and malignant as class 1."""
    data = load_breast_cancer()
    # Halves round up, as in a spreadsheet; the nudge covers those stored just below a half.
    rounded = np.floor(100 * data.data + 0.5 + 1e-9) / 100
    return pd.DataFrame(rounded, columns=data.feature_names).assign(label=1 - data.target)


def split(name: str, table: pd.DataFrame) -> Split:
    values, count = numeric_values(table, name), FEATURE_COUNTS[name]
    if values.shape[1] != count + 1:
        raise UsageError(
            f"{name} needs {count} features and a label, not {values.shape[1]} columns"
        )
    if not np.isfinite(values).all():
        raise UsageError(f"{name} has missing values")
    if set(values[:, -1]) != {0, 1}:
        raise UsageError(f"the last column of {name} must be the label, 0 or 1")
    # The authors scale before they split, so the test rows take part in the range.
    rows, labels = minmax_scale(values[:, :-1]), values[:, -1].astype(int)
    parts = train_test_split(rows, labels, test_size=0.2, random_state=1)
    return Split(name, list(table.columns[:-1]), *parts)
