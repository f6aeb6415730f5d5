"""An explainer sees the input's shape, while rows stay flat."""

from functools import partial

import numpy as np
import pytest

import faithprop as fp
from faithprop.errors import ExplainerError
from faithprop.models import Network


class OfImages(Network):
    input_shape = (1, 2, 3)


FLAT = fp.Case(
    Network.linear(np.arange(6) / 6 - 0.4),
    np.linspace(-1, 1, 6),
    background=np.random.default_rng(0).standard_normal((30, 6)),
)
CASE = fp.Case(
    OfImages.linear(FLAT.model.weights[0]),
    FLAT.x.reshape(1, 2, 3),
    background=FLAT.background.reshape(-1, 1, 2, 3),
)


def test_the_query_has_the_inputs_shape_and_names_its_coordinates():
    q = fp.Query.of(CASE)
    assert (q.x.shape, q.background.shape) == ((1, 2, 3), (30, 1, 2, 3))
    assert (q.flat.x.shape, q.flat.background.shape) == ((6,), (30, 6))
    assert q.feature_names[4] == "x[0,1,1]"
    assert q.frame["x[0,1,1]"].item() == q.x[0, 1, 1]
    assert float(q.fn(q.x)[1]) == pytest.approx(FLAT.value)
    for rows in (q.background, q.flat.background):
        np.testing.assert_array_equal(q.predict(rows), FLAT.background_values)
        np.testing.assert_array_equal(q.predict_proba(rows)[:, 1], FLAT.background_values)


def test_inputs_with_their_axes_in_another_order_are_refused():
    q = fp.Query.of(CASE)
    with pytest.raises(ValueError, match=r"shape \(1, 2, 3\), not \(30, 2, 3, 1\)"):
        q.predict(np.moveaxis(q.background, 1, -1))


@pytest.mark.parametrize(
    ("shape", "status"), [((1, 2, 3), "held"), ((6,), "held"), ((2, 3, 1), "violated")]
)
def test_scores_have_the_inputs_shape_or_are_flat(shape, status):
    def explain(q):
        return fp.explainers.gradient(q).reshape(shape)

    assert fp.check_case(explain, CASE, "finite").status == status


def test_changing_a_shaped_input_in_place_is_noticed():
    def explain(q):
        q.flat.x[0] += 1
        return q.x

    with pytest.raises(ExplainerError, match=r"changed q\.x in place"):
        fp.check_case(explain, CASE, "finite")


@pytest.mark.parametrize("name", fp.explainers.__all__)
def test_a_built_in_explainer_gives_its_flat_scores_in_the_inputs_shape(name):
    explain = partial(getattr(fp.explainers, name), **{"num_samples": 50} if name == "lime" else {})
    flat = explain(fp.Query.of(FLAT))
    np.testing.assert_allclose(explain(fp.Query.of(CASE)), flat.reshape(1, 2, 3))
