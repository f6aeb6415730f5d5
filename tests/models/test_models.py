"""Every form of a model is the same function."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from sklearn import preprocessing
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import faithprop as fp
from faithprop.errors import ModelError, UsageError
from faithprop.models import Forest, Mixture, Network
from tests.helpers import ROWS, drawn


@pytest.fixture(scope="module")
def cases():
    return drawn(fp.strategies.contribution_cases(max_features=4), 40)


def test_the_jax_form_agrees(cases):
    with jax.enable_x64(True):
        for case in cases:
            if not isinstance(case.model, Forest):
                expected = case.model.predict_proba(case.x)[0]
                np.testing.assert_allclose(case.model.fn(case.x), expected, atol=1e-14)


@pytest.mark.parametrize("form", ["estimator", "torch_module"])
def test_the_library_forms_agree(cases, form):
    torch = pytest.importorskip("torch") if form == "torch_module" else None
    compared = 0
    for case in cases:
        try:
            other = getattr(case.model, form)
        except fp.Unsupported:
            continue
        rows = np.vstack([case.x, case.background])
        got = other(torch.tensor(rows)).detach() if torch else other.predict_proba(rows)
        np.testing.assert_allclose(got, case.model.predict_proba(rows), atol=1e-8)
        compared += 1
    assert compared >= 15


def test_the_printed_formula_is_the_model(cases):
    functions = {
        "σ": lambda z: 1 / (1 + np.exp(-z)),
        "softmax": lambda *z: np.exp(z) / np.exp(z).sum(),
        "tanh": np.tanh,
        "relu": lambda z: max(z, 0),
        "softplus": lambda z: np.logaddexp(z, 0),
    }
    python = str.maketrans({"·": "*", "−": "-", "²": "**2", "³": "**3"})
    for case in (case for case in cases if not isinstance(case.model, Forest)):
        first, *definitions = case.model.describe(case.label, case.domain.names)
        scope = functions | dict(zip(case.domain.names, case.x, strict=True))
        for line in [*definitions, re.sub(r"P\(class \d\)", "p", first)]:
            exec(line.translate(python), scope)
        assert scope["p"] == pytest.approx(case.value, abs=1e-8)


def test_permuting_and_mixing(cases):
    for case in cases:
        order = np.roll(np.arange(case.n_features), 1)
        expected = case.model.predict_proba(case.x)
        np.testing.assert_allclose(
            case.model.of_features(order).predict_proba(case.x[order]), expected
        )
        np.testing.assert_allclose(
            Mixture.of(case.model, case.model).predict_proba(case.x), expected
        )


def test_generated_models_share_a_few_compiled_kernels():
    from faithprop.models.generated import kernels

    kernels._pullback.clear_cache()
    for case in drawn(fp.strategies.cases(max_features=14), 60):
        fp.explainers.gradient(fp.Query.of(case))
    assert kernels._pullback._cache_size() <= 8 + 3  # the families, and each activation deepened


def test_a_jax_model_is_not_compiled_for_each_batch_size():
    traces = []
    model = fp.Model.from_jax(lambda x: traces.append(1) or jax.nn.softmax(x))
    for count in (1, 2, 3, 17, 300, 1111, 5000):
        assert model.predict_proba(np.zeros((count, 3))).shape == (count, 3)
    assert len(traces) <= 4  # three sizes, and once in 32 bits to compare


SCALERS = [
    [],
    [preprocessing.StandardScaler(with_mean=False)],
    [preprocessing.RobustScaler(), "passthrough", preprocessing.MinMaxScaler((-1, 2))],
    [make_pipeline(preprocessing.MaxAbsScaler(), preprocessing.StandardScaler())],
]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("scalers", SCALERS)
@pytest.mark.parametrize(
    "classifier",
    [
        LogisticRegression(),
        MLPClassifier((6, 3), activation="logistic", max_iter=20, random_state=0),
    ],
)
def test_scikit_networks_become_traceable(classifier, scalers, n_classes):
    rows = 3 * ROWS + 1
    fitted = make_pipeline(*scalers, classifier).fit(rows, np.arange(len(rows)) % n_classes)
    model = fp.Model.from_sklearn(fitted)
    with jax.enable_x64(True):
        np.testing.assert_allclose(model.fn(rows[0]), fitted.predict_proba(rows)[0], atol=1e-12)
    np.testing.assert_allclose(model.estimator.predict_proba(rows), fitted.predict_proba(rows))


@pytest.mark.parametrize(
    "classifier",
    [
        RandomForestClassifier(3, random_state=0),
        make_pipeline(preprocessing.MinMaxScaler(clip=True), LogisticRegression()),
        make_pipeline(preprocessing.PolynomialFeatures(), LogisticRegression()),
    ],
)
def test_other_classifiers_are_black_boxes(classifier):
    model = fp.Model.from_sklearn(classifier.fit(ROWS, ROWS[:, 0] > 0))
    np.testing.assert_array_equal(model.predict_proba(ROWS), classifier.predict_proba(ROWS))
    with pytest.raises(fp.Unsupported):
        _ = model.fn


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LogisticRegression(), "has not been fitted"),
        (LinearSVC().fit(ROWS, ROWS[:, 0] > 0), "predict_proba"),
        (np.tanh, "from_jax"),
    ],
)
def test_what_is_not_a_model_is_refused(model, message):
    with pytest.raises(UsageError, match=message):
        fp.check(fp.explainers.gradient, model=model, data=ROWS)


@pytest.mark.parametrize(
    ("fn", "message"),
    [
        (lambda x: x, "not probabilities.*logits=True"),
        (lambda x: jnp.sqrt(x) * jnp.nan, "must be finite"),
        (lambda x: x @ jnp.ones((7, 2)), "on rows of 3 features the model raised TypeError"),
    ],
)
def test_outputs_that_are_not_probabilities_are_refused(fn, message):
    with pytest.raises(ModelError, match=message):
        fp.check(fp.explainers.gradient, model=fp.Model.from_jax(fn), data=ROWS)


def test_logits_are_squashed_on_request():
    expected = Network.linear([1, 0, 0]).predict_proba(ROWS)
    from_jax = fp.Model.from_jax(lambda x: x[0], logits=True)
    from_predict = fp.Model.from_predict(lambda rows: rows[:, 0], logits=True)
    for model in (from_jax, from_predict):
        np.testing.assert_allclose(model.predict_proba(ROWS), expected)


def flax_model():
    linen = pytest.importorskip("flax.linen")
    network = linen.Sequential([linen.Dense(4), linen.gelu, linen.LayerNorm(), linen.Dense(2)])
    weights = network.init(jax.random.key(0), ROWS[0])
    return fp.Model.from_jax(lambda x: network.apply(weights, x), logits=True)


def equinox_model():
    network = pytest.importorskip("equinox").nn.MLP(3, 3, 4, 1, key=jax.random.key(0))
    return fp.Model.from_jax(network, logits=True)


@pytest.mark.parametrize("build", [flax_model, equinox_model])
def test_neural_libraries_give_proved_findings(build):
    model = build()
    assert fp.audit(fp.explainers.gradient, model, ROWS).ok
    report = fp.audit(lambda q: -fp.explainers.gradient(q), model, ROWS, properties=["qualitative"])
    assert report["qualitative"].counterexample.evidence == "proved"


def test_a_torch_module_is_used_through_a_copy():
    torch = pytest.importorskip("torch")
    layers = torch.nn.Linear(3, 4), torch.nn.Dropout(), torch.nn.Tanh(), torch.nn.Linear(4, 1)
    module = torch.nn.Sequential(*layers)
    assert fp.audit(fp.explainers.gradient, fp.Model.from_torch(module, logits=True), ROWS).ok
    assert module.training
    assert layers[0].weight.dtype == torch.float32
    with pytest.raises(fp.FaithpropError, match="logits=True"):
        fp.audit(fp.explainers.gradient, module, ROWS, output="probability")


def test_a_torch_module_that_casts_to_float32_is_measured_in_float32():
    torch = pytest.importorskip("torch")

    class Casting(torch.nn.Linear):
        def forward(self, rows):
            return super().forward(rows.float())

    torch.manual_seed(0)
    model = fp.Model.from_torch(Casting(3, 2), logits=True)
    assert fp.audit(fp.explainers.gradient, model, ROWS).ok
    assert not fp.audit(lambda q: 2 * fp.explainers.gradient(q), model, ROWS).ok


@pytest.mark.filterwarnings("ignore:.*(hooks|require gradients):UserWarning")
def test_methods_that_hook_into_the_torch_module_run_unchanged():
    captum, torch = pytest.importorskip("captum.attr"), pytest.importorskip("torch")
    module = Network.linear([1.0, 0.0]).torch_module
    scores = captum.DeepLift(module).attribute(torch.ones(1, 2, dtype=torch.float64), target=1)
    assert scores[0, 0] > scores[0, 1] == 0
    assert module.float()(torch.zeros(1, 2))[0, 1] == 0.5
