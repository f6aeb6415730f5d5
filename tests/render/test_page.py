"""The HTML report: what it says, what it draws, and that users' text stays text."""

from base64 import b64decode
from collections import Counter
from dataclasses import replace
from html.parser import HTMLParser
from unittest.mock import ANY

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib import style

import faithprop as fp
from faithprop.cases.domain import Domain
from faithprop.render.accounts import accounts
from faithprop.render.bars import score_bars
from faithprop.render.pictures import pictures_of
from faithprop.results.counterexample import Counterexample
from faithprop.results.gate import Change
from faithprop.results.report import Coverage, Overview
from faithprop.results.result import Result
from faithprop.runs.reports import GateReport, Report
from faithprop.settings import Settings
from faithprop.suites import PROPERTIES, select, stated_claim
from faithprop.truth.slopes.witness import Witness

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")

WEIGHTS = np.array([1.0, 0.5])
SLOPES = WEIGHTS / 4  # at the origin
MARKUP = '"><script>alert(1)</script><img src=x onerror=alert(1)>{{ 7 * 7 }}'


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def logistic(rows):
    p = sigmoid(rows @ WEIGHTS)
    return np.column_stack([1 - p, p])


def example(predict=logistic, x=(0, 0), scores=(-0.1, 0.3), **domain):
    domain = replace(Domain.unbounded(np.ones(2)), **domain)
    case = fp.Case(fp.Model.from_predict(predict), x, domain=domain)
    return Counterexample(case, "it is wrong", (0, 1), np.array(scores), SLOPES)


def report_of(found, prop="qualitative", explainer="mine", radius=None, **result):
    counts = Counter(held=3, violated=1)
    claim = stated_claim(Settings(radius=radius))
    only = Result(explainer, select(prop, claim)[0], counts, counterexample=found, **result)
    return Report((only,), {explainer: Overview(claim, "slopes", 0, Coverage(4, 4, 0.5))})


def charts_of(report):
    (account,) = accounts(report.results)
    return pictures_of(account, report.settings["radius"])


def lines_of(chart):
    return {line.get_label(): line.get_data() for line in chart.figure.axes[0].lines}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.css, self.rows = [], "", "", []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        if tag == "tr":
            self.rows.append([])
        if tag in ("th", "td"):
            self.cell_start = len(self.text)

    def handle_endtag(self, tag):
        if tag in ("th", "td"):
            self.rows[-1].append(" ".join(self.text[self.cell_start :].split()))

    def handle_data(self, data):
        if self.lasttag == "style":
            self.css += data
        else:
            self.text += data

    def get(self, tag):
        return [attrs for name, attrs in self.tags if name == tag]


def test_the_page_is_self_contained():
    page = Page(report_of(example()).to_html())
    assert len(page.get("img")) == 1
    for image in page.get("img"):
        assert b64decode(image["src"].removeprefix("data:image/png;base64,"))[1:4] == b"PNG"
        assert "x0" in image["alt"]
    assert {tag for tag, attrs in page.tags if attrs.keys() & {"src", "href"}} == {"img"}
    assert not page.get("script")
    assert "url(" not in page.css
    assert "@import" not in page.css


def test_a_notebook_gets_a_fragment_whose_style_stays_inside_it():
    page = Page(report_of(None)._repr_html_())
    assert not {tag for tag, _ in page.tags} & {"html", "head", "body"}
    assert "faithprop" in page.tags[0][1]["class"].split()
    rules = [line.strip() for line in page.css.splitlines() if "{" in line]
    assert rules
    assert all(rule.startswith((".faithprop ", "@media")) for rule in rules)


def test_markup_in_names_and_messages_stays_text():
    def page_with(name):
        found = example(names=(name, "b"))
        reports = (
            report_of(found, explainer=name),
            report_of(replace(found, reason=name), "completeness"),
            report_of(Counterexample(found.case, name), "finite", "broken", failed=True),
        )
        return Page(replace(Report.merged(*reports), notes=(name,)).to_html())

    def structure(page):
        return [(tag, list(attrs)) for tag, attrs in page.tags]

    hostile, tame = page_with(MARKUP), page_with("n" * len(MARKUP))
    assert structure(hostile) == structure(tame)
    assert hostile.text == tame.text.replace("n" * len(MARKUP), MARKUP)
    assert MARKUP in hostile.get("img")[0]["alt"]


@pytest.mark.parametrize(
    ("name", "in_text", "in_picture"),
    [
        (r"_$\frac{$", r"_$\frac{$", r"_$\frac{$"),
        ("年齢", "年齢", "feature 0"),
        ("a\x1b\u202e\ud800", r"a\x1b\u202e\ud800", "feature 0"),
        ("w" * 500, "w" * 500, "w" * 15 + "…" + "w" * 8),
    ],
    ids=["mathtext", "cjk", "control", "long"],
)
def test_awkward_names_are_drawn_without_complaint(name, in_text, in_picture):
    assert in_text in Page(report_of(None, explainer=name).to_html().encode().decode()).text
    chart = charts_of(report_of(example(names=(name, "b")), "ranking"))[0]
    chart.png()
    assert chart.figure.legends[0].get_texts()[0].get_text() == in_picture


@pytest.mark.parametrize(("certified", "word"), [(True, "certified"), (False, "not certified")])
def test_the_key_picture_shows_the_model_the_claim_and_the_neighbourhood(certified, word):
    witness = Witness(0, 1, 0.5, certified, (0, 0.5), (0.5, sigmoid(0.5)))
    chart = charts_of(report_of(replace(example(), witness=witness)))[0]
    lines = lines_of(chart)
    xs, values = lines["the model"]
    assert values == pytest.approx(sigmoid(xs))
    assert lines["score −0.1"][1] == pytest.approx(0.5 - 0.1 * xs)
    assert lines["true slope +0.25"][1] == pytest.approx(0.5 + 0.25 * xs)
    (band,) = chart.figure.axes[0].patches
    assert (band.get_x(), band.get_width(), band.get_label()) == (0, 0.5, f"ε = 0.5, {word}")


def test_a_ranking_shows_both_features_per_feature_scale():
    lines = lines_of(charts_of(report_of(example(scale=np.array([1, 3])), "ranking"))[0])
    moves, values = lines["x1"]
    assert values == pytest.approx(sigmoid(1.5 * moves))
    assert lines["its score +0.9"][1] == pytest.approx(0.5 + 0.9 * moves)
    assert lines["x0"][1] == pytest.approx(sigmoid(moves))


def test_a_piecewise_constant_model_is_drawn_over_the_radius():
    found = example(
        lambda rows: logistic(np.trunc(rows)), scale=np.array([4, 1]), piecewise_constant=True
    )
    (chart,) = charts_of(report_of(replace(found, slopes=None), radius=0.4))
    lines = lines_of(chart)
    assert lines["the model"][0][[0, -1]] == pytest.approx([-1.6, 1.6])
    assert abs(lines["against the score"][0][0]) >= 1


def test_a_tiny_scale_on_a_large_offset_is_drawn_from_the_offset():
    found = example(
        lambda rows: logistic((rows - [5e5, 0]) * 1e6), (5e5, 0), scale=np.array([1e-6, 1])
    )
    chart = charts_of(report_of(found))[0]
    xs, values = lines_of(chart)["the model"]
    chart.png()
    assert max(len(label.get_text()) for label in chart.figure.axes[0].get_xticklabels()) <= 6
    assert "5" in chart.figure.axes[0].xaxis.offsetText.get_text()
    assert values == pytest.approx(sigmoid((xs - 5e5) * 1e6))


@pytest.mark.parametrize(
    ("prop", "low", "high"),
    [("qualitative", 0, 0.3), ("quantitative", -0.1, 0), ("ranking", -0.7, 0.01)],
)
def test_bounds_are_never_crossed(prop, low, high):
    seen = []
    bounds = {"lower": np.full(2, low), "upper": np.full(2, high)}
    found = example(lambda rows: seen.append(rows) or logistic(rows), **bounds)
    assert len(charts_of(report_of(found, prop))) == 1
    assert (np.vstack(seen).min(), np.vstack(seen).max()) == (low, high)


def test_a_fixed_feature_is_never_moved():
    seen = []
    found = example(lambda rows: seen.append(rows) or logistic(rows), fixed=np.array([False, True]))
    charts_of(report_of(found, "ranking"))
    assert seen
    assert not np.vstack(seen)[:, 1].any()


def raises_elsewhere(rows):
    if rows.any():
        raise ValueError("out of range")
    return logistic(rows)


def nan_elsewhere(rows):
    return np.where(rows.any(axis=1, keepdims=True), np.nan, logistic(rows))


@pytest.mark.parametrize("predict", [raises_elsewhere, nan_elsewhere])
def test_a_model_that_fails_away_from_the_input_costs_only_the_pictures(predict):
    page = Page(report_of(example(predict)).to_html())
    assert "mine violates qualitative faithfulness" in page.text
    assert not page.get("img")


@pytest.mark.parametrize("score", [0.0, 1e-300, -1e308])
def test_extreme_scores_on_a_constant_model_are_drawn(score):
    found = example(lambda rows: logistic(0 * rows), scores=(score, 0), scale=np.full(2, 10))
    assert charts_of(report_of(found))[0].png()


def test_matplotlibs_settings_are_neither_read_nor_changed():
    report = report_of(example())
    expected = report.to_html()
    theirs = {"text.usetex": True, "font.size": 30, "font.family": "serif", "savefig.dpi": 10}
    with style.context(["dark_background", theirs]):
        before = mpl.rcParams.copy()
        same = report.to_html() == expected
        assert dict.items(mpl.rcParams) == dict.items(before)
    assert same


def test_contributions_get_signed_bars_and_no_curve():
    found = replace(example(), features=(0,))
    page = Page(report_of(found, "dummy").to_html())
    assert not page.get("img")
    assert page.rows[1:3] == [["x0 (at fault)", "-0.1", ""], ["x1", "+0.3", ""]]
    assert np.allclose(score_bars(found).spans[:, 0], [(0, 25), (25, 75)])


def test_each_explainer_has_its_verdicts():
    meaning = PROPERTIES["qualitative"].meaning
    held = Result("good", PROPERTIES["ranking"], Counter(held=5))
    good = Report(
        (held,),
        {"good": Overview(stated_claim(), "slopes", 0, Coverage(5, 5, 0.5), {}, {"sparsity": 0.5})},
    )
    assert Page(Report.merged(good, report_of(None)).to_html()).rows == [
        [f"ranking {held.prop.meaning}", "✓ held", "5 cases: 5 held"],
        [f"qualitative {meaning}", "✕ violated", "4 cases: 3 held, 1 violated"],
    ]


def test_an_audit_shows_features_rows_and_what_it_left_out():
    rows = np.random.default_rng(0).normal(size=(8, 2))
    scores = logistic(rows).prod(axis=1, keepdims=True) * WEIGHTS
    scores[5, 1] *= -1
    rows = np.vstack([rows, [np.nan, 0]])
    scores = np.vstack([scores, [0, 0]])
    report = fp.audit(scores, fp.Model.from_predict(logistic), rows, properties=["qualitative"])
    page = Page(report.to_html())
    assert page.rows[1:] == [["", "mean error", "rows violated", ""], ["x1", ANY, "12.5%", ""]]
    assert "worst rows 5 " in " ".join(page.text.split())
    assert "missing" in page.text
    assert len(page.get("img")) == 3


def test_an_interrupted_run_is_marked():
    assert "PARTIAL: cut short" in Page(replace(report_of(None), partial=True)._repr_html_()).text


def test_a_gate_shows_what_got_worse_and_better():
    found = example()
    noise = fp.Property("noise", lambda trial: None, about="sizes")
    result = Result("mine", noise, Counter(violated=1), counterexample=found)
    changes = [Change("noise", "worse", "1% → 9%", result), Change("ranking", "better", "held")]
    page = Page(GateReport({"mine": changes}).to_html())
    assert [row[1:] for row in page.rows] == [["✕ worse", "1% → 9%"], ["✓ better", "held"]]
    assert page.rows[0][0].startswith("noise The scores' spread")
    assert "FAIL: 1 worse than the baseline" in page.text
    assert page.get("img")
