import numpy as np
import pytest
from hypothesis import Phase, find, settings
from hypothesis.errors import InvalidArgument

import faithprop as fp
from faithprop import strategies
from faithprop.models import Network, Polynomial
from tests.helpers import drawn

QUICK = settings(
    database=None, derandomize=True, deadline=None, phases=set(Phase) - {Phase.explain}
)


@pytest.fixture(scope="module")
def cases():
    return drawn(strategies.cases(), 800)


@pytest.mark.parametrize(
    "trait",
    [
        pytest.param(lambda c: c.model.ignored.any(), id="ignored feature"),
        pytest.param(lambda c: (c.model.scale != 1).any(), id="own scale"),
        pytest.param(
            lambda c: (abs(c.model.offset) / c.model.scale > 1e5).any(), id="large offset"
        ),
        pytest.param(lambda c: (abs(c.model.standardised(c.x)) >= 3).any(), id="far input"),
        pytest.param(lambda c: c.model.n_classes > 2, id="many classes"),
        pytest.param(lambda c: (~c.model.ignored).sum() > 10, id="over ten features"),
        pytest.param(lambda c: len(c.background) > 100, id="long background"),
        pytest.param(lambda c: isinstance(c.model, Polynomial), id="polynomial"),
        pytest.param(lambda c: getattr(c.model, "activation", "") == "relu", id="relu"),
    ],
)
def test_default_cases_often_reach_where_bugs_hide(cases, trait):
    assert np.mean([trait(case) for case in cases]) >= 0.06


@pytest.mark.parametrize(
    "trigger",
    [
        pytest.param(lambda q: len(q.x) > 32, id="wide"),
        pytest.param(lambda q: len(q.background) > 256, id="large background"),
        pytest.param(lambda q: len(getattr(q.estimator, "coefs_", ())) > 3, id="deep"),
    ],
)
def test_a_default_check_meets_the_rarer_sizes(trigger):
    def explainer(q):
        return fp.explainers.gradient(q) * (-1 if trigger(q) else 1)

    assert fp.check(explainer, properties="qualitative", shrink_budget=10).exit_code == 1


def test_a_plain_reference_is_never_asked_about_more_features_than_it_can_enumerate():
    widths = set()
    fp.check(lambda q: q.x, reference=lambda q: widths.add(len(q.x)) or q.x)
    assert max(widths) <= 12


def test_default_cases_stay_where_a_verdict_is_possible(cases):
    for case in cases:
        assert (np.abs(case.background.mean(axis=0)) / case.background.std(axis=0) <= 1e6).all()
        assert case.model.kink_distance(case.x) > 0.01


def test_mild_cases_suit_an_explainer_in_float32():
    def in_float32(q):
        import jax

        return jax.grad(lambda x: q.fn(x)[q.label])(q.x.astype(np.float32))

    assert fp.check(in_float32, cases=strategies.mild_cases()).ok


def test_a_case_shrinks_to_one_feature_and_round_numbers():
    case = find(strategies.cases(), lambda case: case.x[0] != 0, settings=QUICK)
    assert case.model.describe(1, ["x0"]) == ["P(class 1) = σ(x0)"]
    assert case.x.tolist() == [1]


def test_monotonic_models_are_monotonic():
    for case in drawn(strategies.monotonic_cases(max_features=3), 40):
        for feature in range(case.n_features):
            moves = np.outer(np.linspace(-8, 8, 65), np.eye(case.n_features)[feature])
            steps = np.diff(case.values(case.x + moves * case.domain.scale))
            assert steps.min() >= -1e-12 or steps.max() <= 1e-12


def test_strategies_compose():
    models = strategies.softmax_models(min_features=2, max_features=2, units="none")
    cases = drawn(strategies.cases(models, backgrounds=strategies.awkward_backgrounds), 40)
    assert all(isinstance(c.model, Network) and c.model.n_classes > 2 for c in cases)
    assert {case.n_features for case in cases} == {2}
    assert {case.background.dtype.kind for case in cases} == {"i", "f"}


def test_backgrounds_and_labels_fit_their_model():
    model = Network.linear(np.ones((2, 2))).in_units([10, 0], [2, 0.1])
    background = find(strategies.backgrounds(model), lambda _: True, settings=QUICK)
    np.testing.assert_allclose(background.mean(axis=0), [10, 0], atol=1e-12)
    np.testing.assert_allclose(background.std(axis=0), [2, 0.1], rtol=0.01)
    assert find(strategies.labels(model), lambda label: label > 1, settings=QUICK) == 2


@pytest.mark.parametrize(
    "build",
    [
        lambda: strategies.models(min_features=3, max_features=2),
        lambda: strategies.models(units="metric"),
        lambda: strategies.mlp_models(activations=["gelu"]),
        lambda: strategies.cases(rows=[]),
        lambda: strategies.cases(strategies.models(), max_features=2),
    ],
)
def test_bad_arguments_are_refused_at_once(build):
    with pytest.raises(InvalidArgument):
        build()
