"""The screen and proposed slopes save evaluations, and give the verdicts that the ladder gives."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import expit

import faithprop as fp
from faithprop.judging.pairs import centred_ranks
from faithprop.models.wrappers.black_box import BlackBox
from faithprop.truth.slopes.ladder import measure
from faithprop.truth.slopes.probe import Probe
from faithprop.truth.slopes.proposals import rough_slopes, slopes_at
from tests.helpers import loaded

PROPERTIES = ["qualitative", "strong-qualitative", "quantitative", "ranking"]
RANDOM = np.random.default_rng(0)
ROWS = RANDOM.standard_normal((300, 16))
FIRST, LAST = RANDOM.standard_normal((16, 6)) / 4, RANDOM.standard_normal(6)
FIRST[5] = 0


class Counted(BlackBox):
    """A regressor that counts the rows that it is asked about, with any gradient that it likes."""

    def __init__(self, predict, gradient=None):
        super().__init__(predict)
        self.gradient, self.asked = gradient, 0

    def outputs(self, rows):
        self.asked += len(rows)
        return super().outputs(rows)

    def pullback(self, rows, weights):
        return self.gradient(rows) if self.gradient else super().pullback(rows, weights)


def smooth(rows, dtype=float):
    return np.tanh(np.nan_to_num(rows).astype(dtype) @ FIRST.astype(dtype)) @ LAST.astype(dtype)


def smooth_slopes(rows):
    return (LAST / np.cosh(np.nan_to_num(rows) @ FIRST) ** 2) @ FIRST.T


def kinked(rows):
    return np.maximum(rows @ FIRST, 0) @ LAST + np.abs(rows[:, 0]) + rows[:, 5].clip(0) ** 3


def kinked_slopes(rows):
    slopes = (LAST * (rows @ FIRST > 0)) @ FIRST.T
    slopes[:, 0] += np.sign(rows[:, 0])  # At 0 this is what a central difference finds, too.
    slopes[:, 5] = 3 * rows[:, 5].clip(0) ** 2
    return slopes


def with_errors(slopes):
    """One feature of each row is off, by any amount from rounding to its whole size."""
    random, scores = np.random.default_rng(1), slopes.copy()
    errors = 10.0 ** random.uniform(-9, 0, len(scores)) * random.choice([-1, 1], len(scores))
    scores[np.arange(len(scores)), random.integers(16, size=len(scores))] += errors
    return scores


def none_stands(at):
    return rough_slopes(at)[0], np.zeros(len(at.rows), dtype=bool)


def by_the_ladder_alone(monkeypatch, *arguments, **settings):
    module = "faithprop.runs.auditing.slope_rows"
    monkeypatch.setattr(f"{module}.screen", lambda _, scores: np.zeros((2, len(scores)), bool))
    monkeypatch.setattr(f"{module}.slopes_at", measure)
    monkeypatch.setattr(f"{module}.rough_slopes", none_stands)
    return fp.audit(*arguments, **settings).to_frame()


ON_KINKS = np.where(RANDOM.random(ROWS.shape) < 0.1, 0, ROWS) * np.where(
    np.arange(16) == 5, 0.02, 1
)
WITH_GAPS = np.where(RANDOM.random(ROWS.shape) < 0.1, np.nan, ROWS)
SITUATIONS = {
    "autodiff": (smooth, smooth_slopes, ROWS, None),
    "black box": (smooth, None, ROWS, None),
    "a slightly wrong gradient": (
        smooth,
        lambda rows: with_errors(smooth_slopes(rows)),
        ROWS,
        None,
    ),
    "kinks": (kinked, kinked_slopes, ON_KINKS, None),
    "gaps": (smooth, smooth_slopes, WITH_GAPS, None),
    "bounds": (smooth, smooth_slopes, ROWS.clip(-1.5, 1.5), (-1.5, 1.5)),
}


@pytest.mark.parametrize("situation", SITUATIONS)
def test_proposals_give_the_verdicts_of_the_ladder(situation, monkeypatch):
    predict, gradient, rows, bounds = SITUATIONS[situation]
    scores = with_errors((kinked_slopes if predict is kinked else smooth_slopes)(rows))
    scores[::3] = scores[::3, ::-1]
    arguments, settings = (scores, Counted(predict, gradient), rows), {"bounds": bounds}
    quick = fp.audit(*arguments, **settings, tolerance=0).to_frame()
    slow = by_the_ladder_alone(monkeypatch, *arguments, **settings, tolerance=0)
    assert 150 < (slow["verdict"] == "violated").sum() < 270
    # The screen is content with a right score at a kink, which the ladder skips.
    compared = (quick["verdict"] != "held") | (slow["verdict"] != "skipped")
    assert compared.mean() > 0.97
    assert quick[PROPERTIES][compared].equals(slow[PROPERTIES][compared])


@pytest.mark.parametrize(("gradient", "most"), [(smooth_slopes, 16), (None, 16 + 2 * 16)])
def test_proposals_cost_few_evaluations(gradient, most):
    model = Counted(smooth, gradient)
    dataset = loaded(model, ROWS)
    model.asked = 0
    found = slopes_at(Probe.through(ROWS, dataset.case_at(0)))
    assert model.asked <= most * len(ROWS)
    assert (np.abs(found.slope - smooth_slopes(ROWS) * dataset.domain.scale) <= found.error).all()
    assert (found.trend[:, 5] == 0).all()


def test_a_wrong_custom_derivative_is_caught():
    def logit(x):
        return jnp.tanh(x @ FIRST) @ LAST + 0.02 * jax.lax.stop_gradient(x[3])

    model = fp.Model.from_jax(logit, logits=True)
    autodiff = model.pullback(ROWS, np.tile([0, 1.0], (len(ROWS), 1)))
    result = fp.audit(autodiff, model, ROWS, properties=["quantitative"])["quantitative"]
    assert (result.violated, result.counterexample.cause) == (len(ROWS), "model-derivative")


def test_a_wide_wrong_audit_costs_no_more_evaluations_than_a_narrow_one():
    def evaluations(width):
        rows = np.random.default_rng(0).standard_normal((5, width))
        weights = np.linspace(1, 2, width) / width

        def slopes(rows):
            return np.outer(expit(rows @ weights) * expit(-rows @ weights), weights)

        model = Counted(lambda rows: expit(rows @ weights), slopes)
        assert fp.audit(-slopes(rows), model, rows)["quantitative"].violated == len(rows)
        return model.asked

    assert evaluations(3000) < 1.2 * evaluations(300)


def test_the_screen_in_single_precision_misses_nothing_that_the_ladder_finds(monkeypatch):
    model = Counted(lambda rows: smooth(rows, np.float32))
    arguments = with_errors(smooth_slopes(ROWS)), model, ROWS
    quick = fp.audit(*arguments, tolerance=0).to_frame()["verdict"] == "violated"
    asked, model.asked = model.asked, 0
    slow = by_the_ladder_alone(monkeypatch, *arguments, tolerance=0)["verdict"] == "violated"
    assert quick.equals(slow)
    assert slow.sum() > 80
    assert asked < 0.7 * model.asked


def in_float32(predict):
    return Counted(lambda rows: predict(rows.astype(np.float32)).astype(np.float32))


@pytest.mark.parametrize("change", [lambda slopes: slopes[:, ::-1], lambda slopes: 2 * slopes])
def test_rough_slopes_give_the_ladders_verdicts_without_its_search(change, monkeypatch):
    model = in_float32(smooth)
    arguments = change(smooth_slopes(ROWS)), model, ROWS
    quick = fp.audit(*arguments).to_frame()
    asked, model.asked = model.asked, 0
    slow = by_the_ladder_alone(monkeypatch, *arguments)
    assert quick[PROPERTIES].equals(slow[PROPERTIES])
    assert model.asked - asked > 900 * len(ROWS)


@pytest.mark.parametrize(
    "roughness",
    [
        lambda x: 0.01 * np.abs(x),
        lambda x: 0.002 * np.maximum(x, 0) + x,
        lambda x: 0.01 * (x > 0),
        lambda x: 0.01 * np.tanh(2000 * x),
        lambda x: x * np.exp(-((3000 * x) ** 2)),
    ],
    ids=["kink", "slight kink", "threshold", "steep ramp", "narrow wave"],
)
def test_rough_slopes_stand_only_where_the_model_is_smooth(roughness):
    model = in_float32(lambda rows: smooth(rows) + roughness(rows[:, 0]))
    _, stands = rough_slopes(Probe.through(ON_KINKS, loaded(model, ON_KINKS).case_at(0)))
    assert not stands[ON_KINKS[:, 0] == 0].any()
    assert stands[ON_KINKS[:, 0] != 0].mean() > 0.7


def test_ranks_share_ties_and_leave_out_fixed_features():
    values, free = np.array([[3.0, 1, 9, 3, 0]]), np.array([True, True, False, True, True])
    assert centred_ranks(values, free).tolist() == [[2, -1, 0, 2, -3]]
