"""`replay --script` builds exactly what ran, and `--pdb` stops where it went wrong."""

import ast
import io
import runpy
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import faithprop as fp
from faithprop import strategies
from faithprop.cli import app
from faithprop.errors import UsageError
from faithprop.models import Architecture, Layer, Mixture, Network
from faithprop.models.fitted import Recipe
from faithprop.models.generated.layers import BRANCHES, KINDS
from faithprop.runs.debugging import Debugger
from faithprop.search.engine import stream
from faithprop.search.outputs import explaining
from faithprop.settings import Settings
from faithprop.storage.targets import Target
from faithprop.suites import PROPERTIES, stated_claim

WRAPPERS = """
import numpy as np
import faithprop as fp

@fp.batched
def in_batches(q):
    return q.x * q.predict(q.x)[:, None] + q.label[:, None]

def through_predict(q):
    return np.zeros(len(q.x)) + q.predict(q.x[None])[0] - q.predict(q.background).mean()

def through_the_estimator(q):
    return np.zeros(len(q.x)) + q.estimator.predict_proba(q.schema.table(q.x[None]))[0, q.label]

def through_jax(q):
    import jax
    return jax.grad(lambda x: q.fn(x)[q.label])(q.x)

def through_torch(q):
    import torch
    x = torch.tensor(q.x[None], requires_grad=True)
    layers = len(list(q.torch_module.modules()))
    return layers * torch.autograd.grad(q.torch_module(x)[0, q.label], x)[0][0]

def through_both_logits(q):
    import jax, torch
    torch.manual_seed(q.seed)
    x = torch.tensor(q.x[None], requires_grad=True)
    layers = len({*q.torch_logits.train().modules()})
    in_training = torch.autograd.grad(q.torch_logits(torch.cat([x, x**2]))[0, q.label], x)[0][0]
    with jax.disable_jit():
        margin = float(q.jax_logits(q.x)[q.label])
    return layers * in_training + margin + q.predict(q.background).sum() + q.flat.x[-1]

def deep_lift(q):
    import torch
    from captum.attr import DeepLift
    return DeepLift(q.torch_logits).attribute(torch.tensor(q.x[None]), target=q.label)[0]

def by_position(q, **options):
    return np.arange(len(q.x)) * 1.0

def of_class_1(q):
    from types import SimpleNamespace
    x, start = q.predict_proba(np.array([q.x, q.background[0]]))[:, 1]
    return SimpleNamespace(values=np.array([x - start, 0]), base_values=start)

def of_pairs(q):
    from types import SimpleNamespace
    return SimpleNamespace(values=np.array([[1.0, 2], [2, 3]]), base_values=0.0)

def raises(q):
    raise KeyError("no such feature")
"""
LINEAR = fp.Case(Network.linear([1.0, 2.0]), [1.0, 0.5], background=[[0.0, 0.0], [1.0, -1.0]])


def slow(value):
    return pytest.param(value, marks=pytest.mark.thorough)


@pytest.fixture
def run(tmp_path, capsys):
    """Writes the script for a case, runs it, and gives its variables and the real scores."""
    (tmp_path / "wrappers.py").write_text(WRAPPERS)

    def scripted(name, case, prop="shapley", suite="shapley", **options):
        target = Target(name if name in ("shap", "lime") else f"wrappers.py:{name}", options)
        claim = stated_claim(Settings(suite=suite, output=case.output))
        debugger = Debugger(target.load(tmp_path), PROPERTIES[prop], case, claim)
        text = debugger.script(target, tmp_path)
        imported = [
            n for n in ast.walk(ast.parse(text)) if isinstance(n, ast.Import | ast.ImportFrom)
        ]
        assert "faithprop" not in "".join(map(ast.unparse, imported))
        (file := tmp_path / "script.py").write_text(text)
        return runpy.run_path(str(file)), debugger.at_fault[0], debugger

    return scripted


def drawn(strategy, count):
    return [each.case for each in islice(stream(strategy, 0), count)]


def assert_same_scores(names, case, debugger, tolerance=1e-9):
    real = debugger.trial.on(case).scores
    np.testing.assert_allclose(names["given"], real, rtol=tolerance, atol=1e-12)


@pytest.mark.parametrize("output", ["margin", "prediction", *map(slow, ["probability", "logit"])])
def test_the_script_has_the_models_own_values_and_the_shapley_values(run, output):
    claim = stated_claim(Settings(suite="shapley", output=output))
    cases = drawn(strategies.contribution_cases(max_features=3), 12)
    cases += drawn(strategies.fitted_cases(max_features=3), 14)
    cases.append(replace(LINEAR, model=Mixture.of(LINEAR.model, Network.linear([0.0, 1.0]))))
    asked = [case for case in (explaining(claim, each) for each in cases) if case]
    asked = [case for case in asked if np.isfinite(case.change_from_background)]
    assert len(asked) > 10
    for case in asked:
        names, _, debugger = run("through_predict", case)
        rounding = 1e-6 * np.abs(case.background_values).max()
        np.testing.assert_allclose(names["given"], debugger.trial.scores, atol=rounding, rtol=1e-6)
        exact = fp.explainers.shapley(fp.Query.of(case))
        np.testing.assert_allclose(names["right"], exact, atol=rounding, rtol=1e-6)


@pytest.mark.parametrize("form", ["through_the_estimator", slow("through_jax"), "through_torch"])
def test_each_form_of_a_generated_model_is_rebuilt(run, form):
    if form == "through_torch":
        pytest.importorskip("torch")
    attribute = {"through_jax": "fn", "through_torch": "torch_module"}.get(form, "estimator")
    network = replace(drawn(strategies.cases(strategies.mlp_models(activations=["relu"])), 5)[-1])
    cases = [
        *drawn(strategies.contribution_cases(max_features=3), 4 if form == "through_jax" else 16)
    ]
    cases.append(replace(network, model=Mixture.of(network.model, network.model)))
    rebuilt = 0
    for case in cases:
        try:
            getattr(case.model, attribute)
        except fp.Unsupported:
            continue
        assert_same_scores(*run(form, case, "finite", "slope"), tolerance=1e-7)
        rebuilt += 1
    assert rebuilt > 2


def test_a_batched_explainer_can_be_named_and_scripted(run):
    names, case, debugger = run("in_batches", LINEAR, "finite")
    assert_same_scores(names, case, debugger)
    assert Target.of(debugger.explainer).name.endswith("wrappers.py:in_batches")
    with pytest.raises(UsageError, match="several rows"):
        run("in_batches", LINEAR, "batch-invariance")


@pytest.mark.filterwarnings("ignore")
def test_an_explainer_that_hooks_the_modules_inputs_is_scripted(run):
    pytest.importorskip("captum")
    assert_same_scores(*run("deep_lift", LINEAR, "finite"))


def test_an_architecture_is_rebuilt_with_all_its_layers(run):
    pytest.importorskip("torch")
    layers = [Layer(name) for name in KINDS if name != "average_pool"]
    layers += [Layer("linear", branch=branch) for branch in BRANCHES] + [Layer("relu")]
    models = [
        Architecture.of((2, 4), *layers, activations="shared", padded=True),
        Architecture.of((2, 2, 2), Layer("average_pool"), Layer("gelu"), activations="functional"),
        Network.linear(np.arange(8.0) / 8),
    ]
    for model in (*models, Mixture.of(*models[1:])):
        case = fp.Case(model, np.linspace(-1, 1.1, 8), label=0)
        assert_same_scores(*run("through_both_logits", case, "finite", "slope"))


@pytest.mark.parametrize(
    ("name", "options"),
    [("shap", {}), ("shap", {"algorithm": "tree"}), ("lime", {"num_samples": 50})],
)
def test_a_built_in_explainer_is_spelt_out_in_its_librarys_terms(run, name, options):
    case = (
        drawn(strategies.forest_cases(max_features=2), 3)[-1] if "algorithm" in options else LINEAR
    )
    names, case, debugger = run(name, case, "finite", **options)
    assert "q" not in names
    assert_same_scores(names, case, debugger)


def test_a_property_that_compares_two_answers_shows_both(run, capsys):
    run("by_position", LINEAR, "order-invariance")
    assert capsys.readouterr().out == "given [0. 1.]\nright [1. 0.]\n"


@pytest.mark.parametrize("label", [0, 1])
def test_an_explanation_is_read_as_the_check_read_it(run, label):
    assert_same_scores(*run("of_class_1", replace(LINEAR, label=label), "completeness"))


def test_interaction_values_are_shown_as_two_matrices(run):
    names, _, _ = run("of_pairs", LINEAR, "interactions", "interactions")
    assert (names["given"].tolist(), names["right"].shape) == ([[1, 2], [2, 3]], (2, 2))


def test_text_in_a_case_or_an_option_stays_text(run):
    text = "\"'); raise SystemExit #\n{x}\\"
    recipe = Recipe("HistGradientBoostingRegressor", [[0], [1]] * 3, [0, 1] * 3, [(text, "b")])
    case = strategies.Example(recipe, np.array([1.0]), np.array([[0.0]]), 0).case
    names, _, _ = run("by_position", case, **{text: text, "lambda": 1})
    assert list(names["X"]["x0"].cat.categories) == [text, "b"]


def test_an_exception_is_raised_again_and_what_no_script_can_hold_is_refused(run):
    with pytest.raises(KeyError, match="no such feature"):
        run("raises", LINEAR, "finite")
    for explainer, case, message in [
        (fp.explainers.gradient, LINEAR, "which only faithprop has"),
        (lambda q: replace(q, label=0).x, LINEAR, "with a plain stand-in"),
        (lambda q: q.x, replace(LINEAR, model=fp.Model.from_predict(LINEAR.model.outputs)), "your"),
    ]:
        debugger = Debugger(explainer, PROPERTIES["finite"], case, stated_claim())
        with pytest.raises(UsageError, match=message):
            debugger.script(Target("gradient"), Path())


def test_the_command_prints_a_script_that_shows_a_saved_fault(tmp_path, capsys):
    saved = Path(__file__).parents[2] / "docs" / "cases" / "shap-large-offset.json"
    result = CliRunner().invoke(app, ["replay", str(saved), "--script"])
    (file := tmp_path / "script.py").write_text(result.stdout)
    names = runpy.run_path(str(file))
    fixed = fp.replay(saved).status == "fixed"
    assert (result.exit_code, np.allclose(names["given"], names["right"])) == (0, fixed)


def debugged(explainer, prop, commands, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO(commands))
    Debugger(explainer, PROPERTIES[prop], LINEAR, stated_claim(Settings(suite="shapley"))).debug()
    return capsys.readouterr().out


def test_pdb_stops_at_the_changed_query_if_that_is_the_wrong_one(monkeypatch, capsys):
    def wrong_in_other_units(q):
        return fp.explainers.shapley(q) * (1 if q.x[0] == 1 else 2)

    shown = debugged(
        wrong_in_other_units, "unit-invariance", "p q.x[0] * 1111\nc\n", monkeypatch, capsys
    )
    assert "4444" in shown


def test_pdb_stops_where_the_exception_was_raised(monkeypatch, capsys):
    def deep():
        secret = 1234
        raise KeyError(secret)

    assert "2468" in debugged(lambda q: deep(), "finite", "p 2 * secret\nc\n", monkeypatch, capsys)
