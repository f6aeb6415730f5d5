"""One classifier on one data set, explained by each of the paper's four methods."""

from dataclasses import dataclass
from functools import partial
from time import perf_counter

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

import faithprop as fp
from benchmarks.paper.datasets import Split

CLASSIFIERS = {
    "LR": partial(LogisticRegression, max_iter=500, tol=1e-8),
    # The paper's text has five layers of eight units, but its Table 7 comes from these two.
    "MLP": partial(MLPClassifier, (8, 5), max_iter=1000, random_state=1),
}
EXPLAINERS = {
    "GRAD": fp.explainers.gradient,
    "SILO": partial(fp.explainers.silo, n_estimators=200),
    "LIME": fp.explainers.lime,
    "SHAP": fp.explainers.shap,
}
METHODS = tuple(EXPLAINERS)


@dataclass(frozen=True)
class Experiment:
    classifier: str
    data: Split
    estimator: LogisticRegression | MLPClassifier
    model: fp.Model
    rows: np.ndarray
    """The test rows that were explained."""
    published: dict[str, np.ndarray]
    """Each method's scores, with the two slips of the authors' notebooks."""
    mended: dict[str, np.ndarray]
    milliseconds: dict[str, float]


def run(classifier: str, data: Split, n_rows: int | None, seed: int) -> Experiment:
    estimator = CLASSIFIERS[classifier]().fit(data.train, data.train_labels)
    model, rows = fp.Model.from_sklearn(estimator), data.test[:n_rows]
    scores, milliseconds = {}, {}
    for method in METHODS:
        scores[method], milliseconds[method] = explain(method, model, rows, data.train, seed)
    # The paper leaves LIME's weights per standard deviation, where faithprop returns slopes.
    mended = scores | {"LIME": scores["LIME"] * data.train.std(axis=0), "LIME/std": scores["LIME"]}
    published = {method: mended[method] for method in METHODS} | {
        # First slip: training row i is explained in place of test row i.
        "SILO": explain("SILO", model, data.train[: len(rows)], data.train, seed)[0],
        # Second slip: class 0 is explained. Its probability is 1 − C, and SHAP is linear in C.
        "SHAP": -mended["SHAP"],
    }
    return Experiment(classifier, data, estimator, model, rows, published, mended, milliseconds)


def explain(method, model, rows, background, seed, label=1) -> tuple[np.ndarray, float]:
    """The scores of each row, and the median time of a call, which leaves out warming up."""
    scores, seconds = [], []
    for index, x in enumerate(rows):
        # As in the notebooks, one forest serves all rows, and the samplers draw afresh for each.
        row_seed = seed if method == "SILO" else seed * len(background) + index
        query = fp.Query.of(fp.Case(model, x, label, background, row_seed))
        start = perf_counter()
        scores.append(EXPLAINERS[method](query))
        seconds.append(perf_counter() - start)
    return np.array(scores), 1000 * float(np.median(seconds))
