"""Checks on models that real libraries fitted."""

import json
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import faithprop as fp
from faithprop.errors import UsageError
from faithprop.models.trees import tree_model
from faithprop.strategies import Example, fitted_cases
from faithprop.truth.games import OfTrees
from faithprop.truth.references import References
from faithprop.truth.shapley.of_models import UPSIDE_DOWN

check = partial(fp.check, suite="shapley", properties=["shapley"], examples=12)
FOREST_AND_BOOSTER = fitted_cases(
    estimators=["DecisionTreeClassifier", "GradientBoostingClassifier", "DecisionTreeRegressor"],
    max_features=4,
)


def of_the_trees_sum(q):
    """As tree explainers do, whatever `q.output` says."""
    trees = tree_model(q.estimator)

    def sums(rows):
        columns = trees.sums(q.schema.table(rows))
        shared = columns.shape[1] == 1 and q.quantity.classes
        return (2 * q.label - 1) * columns[:, 0] if shared else columns[:, q.label]

    model = fp.Model.from_predict(sums)
    return fp.explainers.shapley(replace(q, model=model, label=0, output="prediction"))


def fills_missing_values(q):
    return fp.explainers.shapley(replace(q, x=np.nan_to_num(q.x)))


def test_exact_values_pass_on_every_library(run_seed):
    report = fp.check(
        fp.explainers.shapley, suite="shapley", cases="fitted", examples=15, seed=run_seed
    )
    assert report.ok, report
    assert report["shapley"].held > 12


def test_what_the_trees_add_up_to_is_one_claim_and_a_stated_output_overrides_it():
    report = check(of_the_trees_sum, cases=FOREST_AND_BOOSTER)
    assert report.ok, report
    assert any("what the trees add up to" in note for note in report.notes)
    stated = check(of_the_trees_sum, cases=FOREST_AND_BOOSTER, output="probability")
    example = stated["shapley"].counterexample
    assert (example.case.recipe.estimator, example.case.output) == (
        "GradientBoostingClassifier",
        "probability",
    )


def test_a_claim_is_not_inferred_case_by_case():
    def wavering(q):
        return (
            of_the_trees_sum(q)
            if len(q.x) % 2
            else fp.explainers.shapley(replace(q, output=own(q)))
        )

    def own(q):
        return "probability" if q.quantity.classes else "prediction"

    assert check(wavering, cases=FOREST_AND_BOOSTER, examples=30)["shapley"].violated


@pytest.mark.parametrize("variant", [(), (UPSIDE_DOWN,)])
def test_the_tree_paths_game_is_inferred_with_either_order_of_a_symmetric_trees_levels(variant):
    pytest.importorskip("catboost")

    def along_the_paths(q):
        case = Example(q.model.recipe, q.x, q.background, q.label, output="margin").case
        return OfTrees(case, References().trees(case), "tree-paths", variant).rough_estimate(q.x)[0]

    report = check(along_the_paths, cases=fitted_cases(libraries=["catboost"], max_features=3))
    assert report.ok, report
    note = report.notes[0]
    assert ("path-dependent game" in note, UPSIDE_DOWN in note) == (True, bool(variant))


def test_an_explainer_of_trees_gets_fitted_cases_of_the_estimators_that_it_takes():
    def of_lone_trees(q):
        q.estimator.tree_  # noqa: B018
        return fills_missing_values(q)

    report = check(of_lone_trees, examples=40, tolerance=0.01, shrink_budget=20)
    example = report["shapley"].counterexample
    assert example.case.recipe.family.stem == "DecisionTree"
    assert "a missing value in the input" in example.triggers
    assert "RandomForestClassifier" in report.notes[0]


def test_a_counterexample_is_small_open_and_replays_from_its_recipe(tmp_path):
    report = check(fills_missing_values, cases=FOREST_AND_BOOSTER, examples=60, case_dir=tmp_path)
    example = report["shapley"].counterexample
    assert (example.case.recipe.trees, example.case.n_features, example.private) == (1, 1, False)
    assert "x0 = missing" in str(report)
    assert fp.replay(example.file, fills_missing_values).status == "still violated"
    assert fp.replay(example.file, fp.explainers.shapley).status == "fixed"

    (file,) = tmp_path.iterdir()
    saved = json.loads(file.read_text())
    saved["case"]["fitted_model"]["recipe"]["targets"].reverse()
    saved["case"]["fitted_model"]["outputs"][0][0] += 1
    with pytest.raises(UsageError, match="the model has changed"):
        fp.replay(saved, fills_missing_values)
    saved["case"]["fitted_model"]["recipe"]["estimator"] = "os.system"
    with pytest.raises(UsageError, match="unknown estimator"):
        fp.replay(saved, fills_missing_values)
