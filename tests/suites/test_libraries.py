"""The table of docs/how-to/choose-a-suite.md: a class passes its suite, and no neighbour."""

import re
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shap
from sklearn.ensemble import (
    GradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)

import faithprop as fp
from tests.helpers import words

DATA = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 4)), columns=list("abcd"))
TARGET = DATA.a * DATA.b * DATA.c + DATA.a * DATA.d + DATA.b
ROWS, BACKGROUND = DATA[:6], DATA[-5:]
PAGE = Path(__file__).parents[2] / "docs/how-to/choose-a-suite.md"
BASELINE = {"background": 0}
PATHS = {"game": "tree-paths"}


@cache
def network():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    layers = torch.nn.Linear(4, 8), torch.nn.Tanh(), torch.nn.Linear(8, 8), torch.nn.Tanh()
    layers = *layers, torch.nn.Linear(8, 1)
    layers[0].weight.data *= 3
    layers[2].weight.data *= 4
    return torch.nn.Sequential(*layers).eval()


@cache
def forest():
    return RandomForestRegressor(3, max_depth=6, random_state=0).fit(DATA, TARGET)


def captum(method, around=None, **options):
    attr, net = pytest.importorskip("captum.attr"), network()
    explainer = getattr(attr, method)(getattr(attr, around)(net) if around else net)

    def explain(q):
        pytest.importorskip("torch").manual_seed(q.seed)
        inputs = net[0].weight.new_tensor(q.x[None]).requires_grad_()
        return explainer.attribute(inputs, target=0, **options)[0]

    return explain, net


def of_xgboost(**options):
    xgboost = pytest.importorskip("xgboost")
    booster = xgboost.train({"nthread": 1}, xgboost.DMatrix(DATA, TARGET), 4)
    return booster.predict(xgboost.DMatrix(ROWS), **options), booster


def of_catboost(kind, **options):
    catboost = pytest.importorskip("catboost")
    model = catboost.CatBoostRegressor(8, depth=4, silent=True, allow_writing_files=False).fit(
        DATA, TARGET
    )
    return model.get_feature_importance(catboost.Pool(ROWS), type=kind, **options), model


def predict(rows):
    return forest().predict(pd.DataFrame(np.asarray(rows), columns=DATA.columns))


def of_shapiq(index, order):
    shapiq = pytest.importorskip("shapiq")

    def values(x):
        def game(members):
            return np.array([predict(np.where(each, x, BACKGROUND)).mean() for each in members])

        return shapiq.ExactComputer(game=game, n_players=4)(index, order)

    return [values(x) for x in ROWS.to_numpy()], forest()


def of_shap(kind, **options):
    net = network()
    return getattr(shap, kind)(net, net[0].weight.new_tensor(BACKGROUND.to_numpy()), **options), net


def with_a_partition(kind, **options):
    model = RandomForestClassifier(3, max_depth=6, random_state=0).fit(DATA, TARGET > 0)
    return getattr(shap, kind)(
        model.predict_proba, shap.maskers.Partition(BACKGROUND), **options
    ), model


OVER = {"background": BACKGROUND}
CLASSES = {
    "Saliency": (partial(captum, "Saliency", abs=False), "slope", {}, "input-x-gradient"),
    "InputXGradient": (
        partial(captum, "InputXGradient"),
        "input-x-gradient",
        BASELINE,
        "occlusion",
    ),
    "IntegratedGradients": (
        partial(captum, "IntegratedGradients"),
        "integrated-gradients",
        BASELINE,
        "shapley",
    ),
    "NoiseTunnel": (
        partial(captum, "NoiseTunnel", "Saliency", abs=False, stdevs=0.5, nt_samples=500),
        fp.suites.smoothgrad(noise=0.5),
        {},
        "slope",
    ),
    "FeatureAblation": (partial(captum, "FeatureAblation"), "occlusion", BASELINE, "banzhaf"),
    "ShapleyValues": (
        partial(captum, "ShapleyValues"),
        "shapley",
        BASELINE,
        "integrated-gradients",
    ),
    "DeepLift": (partial(captum, "DeepLift"), "contribution", BASELINE, "integrated-gradients"),
    "pred_contribs": (partial(of_xgboost, pred_contribs=True), "shapley", PATHS, "banzhaf"),
    "approx_contribs": (
        partial(of_xgboost, pred_contribs=True, approx_contribs=True),
        "saabas",
        PATHS,
        "shapley",
    ),
    "pred_interactions": (partial(of_xgboost, pred_interactions=True), "interactions", PATHS, None),
    "ShapInteractionValues": (
        partial(of_catboost, "ShapInteractionValues"),
        "interactions",
        PATHS,
        None,
    ),
    "BV": (partial(of_shapiq, "BV", 1), "banzhaf", OVER, "shapley"),
    "k-SII": (partial(of_shapiq, "k-SII", 2), "interactions", OVER, None),
    "SII": (partial(of_shapiq, "SII", 2), "interactions", OVER, None),
}
"""How to get the explanation and its model; its suite, the other options, and a neighbour."""
OBJECTS = {
    "TreeExplainer": (lambda: (shap.TreeExplainer(forest()), forest()), "shapley"),
    "approximate=True": (
        lambda: (partial(shap.TreeExplainer(forest()), approximate=True), forest()),
        "saabas",
    ),
    "interactions=True": (
        lambda: (partial(shap.TreeExplainer(forest()), interactions=True), forest()),
        "interactions",
    ),
    "shap_values": (lambda: (shap.TreeExplainer(forest()).shap_values, forest()), "shapley"),
    "shap_interaction_values": (
        lambda: (shap.TreeExplainer(forest()).shap_interaction_values, forest()),
        "interactions",
    ),
    "PartitionExplainer": (partial(with_a_partition, "PartitionExplainer"), "owen"),
    "CoalitionExplainer": (
        partial(
            with_a_partition,
            "CoalitionExplainer",
            partition_tree={"x": ["a", "c"], "y": {"z": ["b"], "w": ["d"]}},
        ),
        "owen",
    ),
    "DeepExplainer": (partial(of_shap, "DeepExplainer"), "contribution"),
    "GradientExplainer": (partial(of_shap, "GradientExplainer"), "integrated-gradients"),
}


def in_the_table(name, suite):
    lines = [line for line in PAGE.read_text(encoding="utf-8").splitlines() if line.startswith("|")]
    return any(re.search(rf"[`\"]{name}\b", line) and suite in line for line in lines)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", CLASSES)
def test_a_class_passes_its_suite_and_fails_a_neighbour(name):
    make, suite, options, neighbour = CLASSES[name]
    given, model = make()
    report = fp.audit(given, model, ROWS, suite=suite, **options)
    assert report.ok, report
    assert in_the_table(name, getattr(suite, "name", suite))
    if neighbour:
        assert fp.audit(given, model, ROWS, suite=neighbour, **options).exit_code == 1
    else:
        assert fp.audit(given, model, ROWS[::-1], suite=suite, **options).exit_code == 1


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", OBJECTS)
def test_shaps_explainers_choose_their_suite(name):
    make, suite = OBJECTS[name]
    explainer, model = make()
    report = fp.audit(explainer, model, ROWS[:3])
    assert report.ok, report
    assert suite in str(report.to_dict()["suite"])
    assert in_the_table(name, suite)
    if suite not in ("shapley", "interactions"):
        assert not fp.audit(explainer, model, ROWS[:3], suite="shapley").ok


@pytest.mark.filterwarnings("ignore")
def test_an_explanation_that_followed_a_clustering_is_held_to_owen_values():
    explainer, model = with_a_partition("PartitionExplainer")
    values = explainer(ROWS[:3], silent=True)
    for given, rows in ((values, ROWS[:3]), (values[:, :, 1], ROWS[:3]), (values[0], ROWS[:1])):
        assert fp.audit(given, model, rows, **OVER)["owen"].verdict == "held"
    values.clustering = None
    with pytest.raises(fp.FaithpropError, match="does not say its partition"):
        fp.audit(values, model, ROWS[:3], **OVER)


def test_a_clustering_for_a_plot_says_nothing_of_the_method():
    values = shap.TreeExplainer(forest())(ROWS)
    values.clustering = shap.maskers.Partition(BACKGROUND).clustering
    assert fp.audit(values, forest(), ROWS)["shapley"].verdict == "held"


def test_a_shap_explainer_can_be_the_reference():
    reference = shap.TreeExplainer(forest())
    scores = reference.shap_values(ROWS)
    scores[2] *= 1.1
    assert fp.audit(scores, forest(), ROWS, reference=reference)["reference"].rows.tolist() == [2]


def test_an_approximation_by_design_is_measured_and_not_accused():
    model = GradientBoostingClassifier(n_estimators=20, learning_rate=0.1, random_state=0).fit(
        DATA, TARGET > 0
    )
    explainer = shap.TreeExplainer(model, BACKGROUND, model_output="probability")
    report = fp.audit(explainer, model, DATA[:20])
    assert (report.exit_code, report["shapley"].violated) == (2, 0)
    assert re.search(r"errors median .* an approximation: shap rescales", words(report))
    assert fp.audit(explainer, model, DATA[:20], tolerance=0.5).ok
    assert fp.audit(explainer, model, DATA[:20], tolerance=1e-3).exit_code == 1


@pytest.mark.filterwarnings("ignore")
def test_a_claim_that_cannot_be_judged_is_refused():
    model = GradientBoostingClassifier(n_estimators=2).fit(DATA, TARGET > 0)
    with pytest.raises(fp.FaithpropError, match="log_loss"):
        fp.audit(shap.TreeExplainer(model, BACKGROUND, model_output="log_loss"), model, ROWS)
    with pytest.raises(fp.FaithpropError, match="Shapley-Taylor"):
        fp.audit(partial(shap.ExactExplainer(predict, ROWS), interactions=True), forest(), ROWS)
    conditional = shap.LinearExplainer((np.ones(4), 0), shap.maskers.Impute(DATA), nsamples=2)
    with pytest.raises(fp.FaithpropError, match="conditions on the features"):
        fp.audit(conditional, fp.Model.from_predict(lambda rows: rows.sum(axis=1)), ROWS)


def test_the_right_values_are_an_explanation_that_shap_can_plot():
    values = fp.reference_values(forest(), ROWS)
    theirs = shap.TreeExplainer(forest())(ROWS)
    np.testing.assert_allclose(values.values, theirs.values, atol=1e-9)
    np.testing.assert_allclose(values.base_values, theirs.base_values)
    assert fp.audit(values, forest(), ROWS).ok
    pytest.importorskip("matplotlib").use("agg")
    assert "a" in " ".join(
        each.get_text() for each in shap.plots.waterfall(values[0], show=False).get_yticklabels()
    )
