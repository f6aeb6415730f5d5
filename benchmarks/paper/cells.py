"""From an experiment to the cells of the paper's tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.metrics import accuracy_score, f1_score

from benchmarks.paper import printed
from benchmarks.paper.agreement import audited, rank_correlations
from benchmarks.paper.experiment import METHODS, Experiment

CORRELATION_TABLES = {"LR": "3", "MLP": "7"}
FIRST_ROW_TABLES = {"BKNT": "4", "PIMA": "5", "WDBC": "6"}


@dataclass(frozen=True)
class Cell:
    table: str
    row: str
    column: str
    value: float
    variant: str = "published"
    """`published` follows the authors' notebooks, slips included; `mended` does not."""
    paper: float | None = None
    tolerance: float | None = None
    """Set where the value has to reproduce the paper's."""
    unmeasured_rows: int = 0

    @property
    def missed(self) -> bool:
        return self.tolerance is not None and not abs(self.value - self.paper) <= self.tolerance


def cells_of(experiment: Experiment) -> list[Cell]:
    tables = quality, correlations, first_row, running_times
    return [cell for table in tables for cell in table(experiment)]


def quality(e: Experiment) -> Iterator[Cell]:
    key, predicted = (e.classifier, e.data.name), e.estimator.predict(e.data.test)
    # The paper's MLP row for BKNT is not that of the network behind its Table 7.
    tolerance = printed.LAST_DIGIT if e.classifier == "LR" else None
    metrics = {"Accuracy": accuracy_score, "F1": f1_score}
    for (column, metric), paper in zip(metrics.items(), printed.QUALITY[key], strict=True):
        value = float(metric(e.data.test_labels, predicted))
        yield Cell("2", " ".join(key), column, value, paper=paper, tolerance=tolerance)


def correlations(e: Experiment) -> Iterator[Cell]:
    key, gradients = (e.classifier, e.data.name), e.mended["GRAD"]
    cell = partial(Cell, CORRELATION_TABLES[e.classifier], e.data.name)
    audit = partial(
        audited, model=e.model, rows=e.rows, background=e.data.train, gradients=gradients
    )
    # A mean over fewer rows is not the paper's mean, so it is held to nothing.
    complete = len(e.rows) == len(e.data.test)
    for method, paper in zip(METHODS, printed.CORRELATIONS[key], strict=True):
        found = audit(e.published[method])
        tolerance = printed.correlation_tolerance(*key, method) if complete else None
        yield cell(method, found.spearman, "published", paper, tolerance, found.unmeasured_rows)
    for method, scores in e.mended.items():
        found = audit(scores)
        yield cell(method, found.spearman, "mended", unmeasured_rows=found.unmeasured_rows)
        if method in METHODS:
            yield Cell("signs", " ".join(key), method, found.wrong_sign_share, "mended")
    contributions = gradients * (e.rows - e.data.train.mean(axis=0))
    agreement = float(rank_correlations(e.mended["SHAP"], contributions).mean())
    yield cell("SHAP vs g·(x − mean)", agreement, "mended")


def first_row(e: Experiment) -> Iterator[Cell]:
    if e.classifier != "LR":
        return
    columns = {"Weight": e.estimator.coef_[0]} | {m: e.published[m][0] for m in METHODS}
    for feature in np.argsort(columns["Weight"]):
        cell = partial(Cell, FIRST_ROW_TABLES[e.data.name], e.data.features[feature])
        for column, paper in zip(columns, printed.FIRST_ROW[e.data.name][feature], strict=True):
            tolerance = printed.FIRST_ROW_TOLERANCES.get(column)
            yield cell(column, float(columns[column][feature]), paper=paper, tolerance=tolerance)
        for method in ("SILO", "SHAP"):
            yield cell(method, float(e.mended[method][0, feature]), "mended")


def running_times(e: Experiment) -> Iterator[Cell]:
    key = e.classifier, e.data.name
    for method, paper in zip(METHODS, printed.MILLISECONDS[key], strict=True):
        yield Cell("8", " ".join(key), method, e.milliseconds[method], paper=paper)
