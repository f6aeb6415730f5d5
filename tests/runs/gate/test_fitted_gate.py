"""A baseline of fitted cases holds their recipes, and the claim that was inferred for them."""

from pathlib import Path

from tests.helpers import faithprop, words

EXPLAINER = """
import shap
from faithprop.strategies import fitted_cases

def cases():
    return fitted_cases(estimators=["DecisionTreeRegressor", "RandomForestClassifier"])

def explain(q):
    return shap.TreeExplainer(q.estimator)(q.x[None])
"""
CONFIG = """
[tool.faithprop]
suite = "shapley"
cases = "mine.py:cases"
examples = 10
shrink-budget = 5
properties = ["shapley"]

[tool.faithprop.explainers]
trees = "mine.py:explain"
"""


def test_scores_that_change_their_game_are_worse(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(EXPLAINER)
    Path("pyproject.toml").write_text(CONFIG)
    recorded = faithprop("gate", "--update")
    assert recorded.exit_code == 0, recorded.output
    assert "tree-paths" in Path("faithprop-baseline/summary.json").read_text()
    assert faithprop("gate").exit_code == 0

    Path("mine.py").write_text(EXPLAINER.replace("(q.estimator)(", "(q.estimator, q.background)("))
    result = faithprop("gate")
    assert (result.exit_code, "its Shapley value is" in words(result.output)) == (1, True)
