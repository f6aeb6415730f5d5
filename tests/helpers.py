"""Small things that many tests need."""

from functools import cache
from itertools import islice

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from typer.testing import CliRunner

from faithprop.cli import app
from faithprop.data.dataset import Dataset
from faithprop.search.engine import stream
from faithprop.settings import Settings

ROWS = np.random.default_rng(0).standard_normal((40, 3))


def drawn(strategy, count, seed=0):
    return [each.case for each in islice(stream(strategy, seed), count)]


def violated(report):
    return [result for result in report.results if result.verdict == "violated"]


def verdicts(report):
    return {result.property: result.verdict for result in report.results}


def faithprop(*arguments, stdin=None):
    return CliRunner().invoke(app, list(map(str, arguments)), input=stdin)


def words(text):
    """Text as one line, so that a match does not depend on where it was wrapped."""
    return " ".join(str(text).split())


def cancer():
    return load_breast_cancer(return_X_y=True, as_frame=True)


@cache
def cancer_model(kind):
    classifier = (
        LogisticRegression()
        if kind == "logistic"
        else MLPClassifier((16,), activation=kind, max_iter=1000, tol=1e-3, random_state=0)
    )
    return make_pipeline(StandardScaler(), classifier).fit(*cancer())


def loaded(model, data, **settings):
    return Dataset.load(Settings(model=model, data=data, **settings))
