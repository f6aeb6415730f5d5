"""Files that pass over the rows which a pipeline refuses still replay and gate."""

from pathlib import Path

from faithprop.data.dataset import Dataset
from tests.helpers import faithprop, words

MINE = """
import numpy as np, pandas as pd, shap
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

data = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 2)), columns=["u", "v"])
model = make_pipeline(PCA(), DecisionTreeRegressor(max_depth=2, random_state=0)).fit(data, data.u)
data.loc[[0, 7], "v"] = np.nan
data.to_csv("rows.csv", index=False)
doubled = shap.TreeExplainer(model[-1])
doubled.model.values *= 2
"""
CONFIG = """
[tool.faithprop.explainers.mine]
target = "mine.py:doubled"
model = "mine.py:model"
data = "rows.csv"
properties = ["shapley"]
examples = 4
shrink-budget = 0
"""


def test_a_case_and_a_baseline_with_the_older_numbers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(MINE)
    Path("pyproject.toml").write_text(CONFIG)
    with monkeypatch.context() as older:
        older.setattr(Dataset, "behind", lambda self, outer: self)
        assert faithprop("gate", "--update").exit_code == 0
        assert "row 0 of the data" in words(faithprop("check").output)
    (case,) = Path("faithprop-cases").glob("*.json")

    replayed, gated = faithprop("replay", case), faithprop("gate")
    assert replayed.exit_code == 1, replayed.output
    assert "row 1 of the data" in words(replayed.output)
    assert gated.exit_code == 0, gated.output
    assert "changed" not in gated.output
