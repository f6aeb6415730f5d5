"""The gate on a team's own model, whose explainer is built once, through a year of changes."""

import json
import shutil
from itertools import product
from pathlib import Path

import pandas as pd
import pytest

from tests.helpers import faithprop, words

pytest.importorskip("xgboost")
pytest.importorskip("lightgbm")

from benchmarks import gate_retraining

XGBOOST, LIGHTGBM, OBJECT, LINEAR = gate_retraining.PROJECTS
EXAMPLES = 12
STORED = Path(__file__).parents[2] / "stored" / "format-1" / "own-model"


def trained(project, seed=0, target=None):
    gate_retraining.write(Path(), project, seed, target, EXAMPLES)


@pytest.fixture(scope="module")
def baselines(tmp_path_factory):
    return tmp_path_factory.mktemp("baselines")


@pytest.fixture
def project(request, baselines, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = request.param
    trained(name)
    if not (baselines / name).exists():
        assert faithprop("gate", "--update").exit_code == 0
        shutil.copytree("faithprop-baseline", baselines / name)
    shutil.copytree(baselines / name, "faithprop-baseline", dirs_exist_ok=True)
    return name


def on(*names):
    return pytest.mark.parametrize("project", names, indirect=True)


def edit(path, old, new):
    assert old in Path(path).read_text()
    Path(path).write_text(Path(path).read_text().replace(old, new))


def baseline():
    return {path.name: path.read_bytes() for path in Path("faithprop-baseline").glob("[!.]*")}


def gate(*flags):
    """The exit status, the lines that moved, and what the notes say has changed."""
    result = faithprop("gate", "--json", "gate.json", *flags)
    assert Path("gate.json").exists(), result.output
    report = json.loads(Path("gate.json").read_text())
    Path("gate.json").unlink()
    moved = {c["name"]: c["direction"] for c in report["changes"] if c["direction"] != "same"}
    notes = " ".join(report["notes"])
    assert notes in words(result.output)
    changed = [part for part in ("model", "rows", "background") if f"the {part}" in notes]
    return result.exit_code, moved, changed


@pytest.mark.parametrize(
    ("project", "seed"),
    [
        (LIGHTGBM, 0),
        (LINEAR, 1),
        *(
            pytest.param(*each, marks=pytest.mark.thorough)
            for each in [(LIGHTGBM, 1), (LINEAR, 0), *product([XGBOOST, OBJECT], [0, 1])]
        ),
    ],
    indirect=["project"],
)
def test_right_scores_pass_and_two_swapped_fail_with_or_without_retraining(project, seed):
    changed = ["model", "rows", *["background"] * (project == LINEAR)] * seed
    trained(project, seed)
    assert gate() == (0, {}, changed)
    trained(project, seed, "swapped")
    code, moved, _ = gate()
    assert (code, moved["known-division" if project == LIGHTGBM else "shapley"]) == (1, "worse")
    assert not moved.keys() & {"completeness", "output", "game"}


@pytest.mark.thorough
@pytest.mark.parametrize("name", [XGBOOST, LIGHTGBM])
def test_ten_retrainings(name):
    assert gate_retraining.exit_codes(name, 10, EXAMPLES) == [[0] * 10, [1] * 10]


@on(LINEAR)
def test_moved_files_change_nothing(project):
    before = baseline()
    Path("data").mkdir()
    Path("rows.parquet").rename("data/loans.parquet")
    shutil.copy("serving.py", "data/registry.py")
    edit("pyproject.toml", "rows.parquet", "data/loans.parquet")
    edit("pyproject.toml", "serving.py:model", "data/registry.py:model")
    assert gate() == gate("--update") == (0, {}, [])
    assert baseline() == before


@on(LINEAR)
def test_a_new_model_and_new_rows_are_told_apart(project):
    rows = pd.read_parquet("rows.parquet")
    rows[:-1].to_parquet("rows.parquet")
    assert gate() == (0, {}, ["rows"])
    rows.to_parquet("rows.parquet")
    edit("serving.py", "LogisticRegression()", "LogisticRegression(C=0.9)")
    assert gate() == (0, {}, ["model"])


@on(LINEAR)
def test_an_overwritten_background_fails_until_the_explainer_follows_it(project):
    pd.read_parquet("rows.parquet")[50:100].to_parquet("few.parquet")
    code, moved, changed = gate()
    assert (code, moved["completeness"], changed) == (1, "worse", ["background"])
    edit("serving.py", "rows[:50]", "rows[50:100]")
    assert gate() == (0, {}, ["background"])


@on(LINEAR)
def test_an_update_after_retraining_records_flipped_signs_only_if_accepted(project):
    before = baseline()
    trained(project, 1, "explain")
    edit("serving.py", "return explainer(q", "return -explainer(q")
    code, moved, _ = gate("--update")
    assert (code, moved["shapley"], baseline()) == (1, "worse", before)
    assert gate("--update", "--accept")[0] == 0
    assert gate() == (0, {}, [])
    trained(project, seed=1)
    code, moved, _ = gate("--update")
    assert (code, moved["shapley"]) == (0, "better")


INTERVENING = "explainer = shap.TreeExplainer(model, rows[:50]"
BOOSTED = """
from sklearn.ensemble import GradientBoostingClassifier
model = GradientBoostingClassifier(n_estimators=5, random_state=0).fit(rows, went_bad)
"""


@on(LINEAR)
@pytest.mark.parametrize(
    ("line", "before", "after"),
    [
        ("game", "explainer = shap.TreeExplainer(model", INTERVENING),
        ("output", INTERVENING, f"{INTERVENING}, model_output='probability'"),
    ],
)
def test_right_scores_of_another_output_or_game_are_a_regression(project, line, before, after):
    shutil.rmtree("faithprop-baseline")
    edit("pyproject.toml", 'background = "few.parquet"', "")
    edit("serving.py", "explainer = shap.LinearExplainer(model, rows[:50]", BOOSTED + before)
    assert gate("--update")[0] == 0
    edit("serving.py", before, after)
    code, moved, _ = gate("--update")
    assert (code, moved.keys() & {"game", "output"}) == (1, {line})
    assert gate("--update", "--accept")[0] == 0
    assert gate() == (0, {}, [])


@on(LINEAR)
def test_a_classifier_that_became_a_regressor_is_a_change_of_output(project):
    edit("serving.py", "LogisticRegression", "LinearRegression")
    assert gate()[:2] == (1, {"output": "worse", "class": "worse"})


@on(LINEAR)
def test_a_right_sum_alone_is_not_recorded(project):
    shutil.rmtree("faithprop-baseline")
    trained(project, target="swapped")
    edit("pyproject.toml", "shapley", "contribution")
    result = faithprop("gate", "--update")
    assert (result.exit_code, "only the scores' sum is right" in words(result.output)) == (2, True)


ROUGH = """
import numpy as np
import faithprop as fp

model = fp.Model.from_jax(lambda x: 0.3 * x[0] - 0.2 * x[1], logits=True)

def explain(q):
    return 1.2 * fp.explainers.gradient(q) * np.random.default_rng(q.seed).normal(1, 0.02, 2)
"""


@pytest.mark.parametrize(
    ("factor", "expected"),
    [
        ("1.25", (2, {"quantitative": "stale"})),
        ("-1.2", (1, {"quantitative": "stale", "error": "worse", "angle": "worse"})),
        (
            "0.0",
            (1, {"quantitative": "stale", "error": "worse", "size": "worse"}),
        ),
    ],
)
def test_an_inexact_explainer_is_stale_after_retraining_unless_it_got_far_worse(
    factor, expected, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    Path("rows.csv").write_text("a,b\n" + "".join(f"{i % 7},{i % 5}\n" for i in range(30)))
    Path("mine.py").write_text(ROUGH)
    Path("pyproject.toml").write_text(
        "[tool.faithprop.explainers.mine]\ntarget = 'mine.py:explain'\nmodel = 'mine.py:model'\n"
        f"data = 'rows.csv'\nexamples = {EXAMPLES}\nproperties = ['quantitative']"
    )
    assert faithprop("gate", "--update").exit_code == 0
    edit("mine.py", "0.3", "0.4")
    edit("mine.py", "1.2", factor)
    assert gate() == (*expected, ["model"])
    assert gate("--update")[0] == expected[0] % 2


def test_a_baseline_of_format_1_is_compared_after_retraining(tmp_path, monkeypatch):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    Path("config.toml").rename("pyproject.toml")
    Path("rows.csv").write_text(
        "x0,x1,x2\n" + "".join(f"{i % 3},{i % 4},0.{i}\n" for i in range(9))
    )
    assert gate() == (0, {}, [])
    edit("mine.py", "+ x[2]", "+ 2 * x[2]")
    assert gate() == (2, {"qualitative": "stale", "quantitative": "stale"}, ["model"])


@on(LINEAR)
def test_a_sampler_with_a_background_of_its_own_is_bound_too(project):
    trained(project, target="explain")
    noisy = ".values[0] + 1e-5 * np.random.standard_normal(2)"
    edit("serving.py", ".values[0]", noisy)
    assert gate("--update")[0] == 0
    summary = json.loads(baseline()["summary.json"])["explainers"]["mine"]
    assert summary["properties"].keys() == {"shapley", "completeness", "finite"}
