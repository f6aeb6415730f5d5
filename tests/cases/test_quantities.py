"""Predictions and margins are judged as probabilities are."""

import jax.numpy as jnp
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import faithprop as fp
from faithprop.explainers import gradient, shapley
from faithprop.models import Network
from tests.helpers import ROWS, drawn, words

WEIGHTS = np.array([1.0, -2.0, 0.5])


def torch_regressor(size):
    torch = pytest.importorskip("torch")

    class Price(torch.nn.Module):
        def forward(self, rows):
            return size * (3 + torch.tanh(rows @ torch.tensor(WEIGHTS, dtype=rows.dtype) / 4))

    return fp.Model.from_torch(Price())


REGRESSORS = {
    "jax": lambda size: fp.Model.from_jax(lambda x: size * (3 + jnp.tanh(x @ WEIGHTS / 4))),
    "black box": lambda size: fp.Model.from_predict(
        lambda x: size * (3 + np.tanh(x @ WEIGHTS / 4))
    ),
    "torch": torch_regressor,
}


@pytest.mark.parametrize("size", [1e-6, 1e6])
@pytest.mark.parametrize("kind", REGRESSORS)
def test_a_regressor_is_judged_on_its_own_scale(kind, size):
    model = REGRESSORS[kind](size)
    slopes = size * np.outer(1 - np.tanh(ROWS @ WEIGHTS / 4) ** 2, WEIGHTS / 4)
    slopes[7] *= 1.01
    report = fp.audit(slopes, model, ROWS)
    result = report["quantitative"]
    assert (result.rows.tolist(), result.held) == ([7], 39)
    assert result.counterexample.evidence == ("proved" if kind == "jax" else "measured")
    assert fp.audit(shapley, model, ROWS[:5], suite="shapley").ok
    assert not fp.audit(lambda q: 1.01 * shapley(q), model, ROWS[:5], suite="shapley").ok


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "last", [Ridge(), MLPRegressor(hidden_layer_sizes=4, max_iter=5, random_state=0)]
)
def test_scikit_learns_regressors_are_proved(last):
    model = make_pipeline(StandardScaler(), last).fit(ROWS, ROWS @ WEIGHTS)
    assert fp.audit(gradient, model, ROWS).ok
    assert (
        fp.audit(lambda q: -gradient(q), model, ROWS)["qualitative"].counterexample.evidence
        == "proved"
    )


def test_a_regressor_with_a_link_is_not_taken_for_its_linear_part():
    model = PoissonRegressor().fit(ROWS, np.exp(ROWS @ WEIGHTS / 4))
    assert fp.audit(np.outer(model.predict(ROWS), model.coef_), model, ROWS).ok
    assert not fp.audit(np.tile(model.coef_, (40, 1)), model, ROWS).ok


@pytest.mark.parametrize(("explainer", "suite"), [(gradient, "slope"), (shapley, "shapley")])
@pytest.mark.parametrize("output", ["prediction", "margin"])
def test_generated_models_have_predictions_and_margins(explainer, suite, output):
    options = {"suite": suite, "output": output, "examples": 12, "shrink_budget": 0}
    assert fp.check(explainer, **options).ok
    assert (
        fp.check(
            lambda q: -explainer(q),
            properties=["quantitative"] if suite == "slope" else ["shapley"],
            **options,
        ).exit_code
        == 1
    )


def test_a_generated_regressor_is_the_same_in_every_form():
    for case in drawn(fp.strategies.contribution_cases(units="none", max_features=4), 30):
        model = case.model.regressor()
        try:
            estimator = model.estimator
        except fp.Unsupported:
            continue
        assert estimator.predict(case.x[None]) == pytest.approx(model.outputs(case.x)[0])


@pytest.mark.parametrize("classes", [2, 3])
def test_margins_are_the_models_own_scores(classes):
    model = LogisticRegression().fit(ROWS, np.argsort(ROWS @ WEIGHTS).argsort() * classes // 40)
    first = model.coef_[0] if classes > 2 else -model.coef_[0]
    assert fp.audit(np.tile(first, (40, 1)), model, ROWS, output="margin", label=0).ok
    assert not fp.audit(np.tile(first, (40, 1)), model, ROWS, output="margin", label=1).ok


def test_log_odds_come_from_logits_where_the_probability_has_rounded():
    model = fp.Model.from_predict(lambda rows: rows @ WEIGHTS + 800, logits=True)
    assert fp.Case(model, ROWS[0], output="logit").value == pytest.approx(ROWS[0] @ WEIGHTS + 800)


@pytest.mark.parametrize(
    ("model", "output", "message"),
    [
        (Ridge().fit(ROWS, ROWS[:, 0]), "probability", "is a regressor"),
        (Network.linear(WEIGHTS), "prediction", "classifier has no prediction"),
        (fp.Model.from_predict(Network.linear(WEIGHTS).predict_proba), "margin", "logits=True"),
        (Ridge().fit(ROWS, ROWS[:, :2]), "prediction", "choose one with label="),
    ],
)
def test_an_output_that_the_model_lacks_is_refused(model, output, message):
    with pytest.raises(fp.FaithpropError) as error:
        fp.audit(ROWS, model, ROWS, output=output)
    assert message in words(error.value)
