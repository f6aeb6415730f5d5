"""The strongest scores alone are measured against their own true values."""

from pathlib import Path

from tests.helpers import faithprop, words

EXPLAINER = """
import numpy as np
from sklearn.linear_model import LinearRegression

rows = np.random.default_rng(0).normal(size=(30, 4))
model = LinearRegression().fit(rows, rows @ [1, 2, 3, 4])
np.save("rows.npy", rows)

def explain(q):
    values = model.coef_ * (q.x - q.background.mean(axis=0))
    strengths = abs(values)
    return np.where(strengths >= np.sort(strengths)[-2], values, 0)
"""
CONFIG = """
[tool.faithprop.explainers.reasons]
target = "mine.py:explain"
model = "mine.py:model"
data = "rows.npy"
suite = "shapley"
properties = ["shapley"]
top-k = 2
rank-by = "positive"
examples = 20
shrink-budget = 0
"""


def test_mending_the_ranking_is_not_worse(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(EXPLAINER)
    Path("pyproject.toml").write_text(CONFIG)
    recorded = faithprop("gate", "--update")
    assert recorded.exit_code == 0, recorded.output

    Path("mine.py").write_text(EXPLAINER.replace("abs(values)", "values"))
    result = faithprop("gate")
    assert result.exit_code == 0, result.output
    assert "→ 0.00%; worse in 0 cases" in words(result.output)
