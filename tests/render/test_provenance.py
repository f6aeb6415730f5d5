"""What a report tells a reviewer who was not there, in every format."""

import json
import shlex
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt

import faithprop as fp
from faithprop.render.error_pictures import error_pictures
from faithprop.render.junit import junit_of
from faithprop.render.markdown import markdown_of
from faithprop.results.gate import Change
from faithprop.runs.reports import GateReport
from faithprop.suites import PROPERTIES
from tests.helpers import ROWS, faithprop, words
from tests.render.test_page import Page, lines_of

WEIGHTS = np.array([4.0, -2.0, 1.0])
SLOPES = np.tile(WEIGHTS, (len(ROWS), 1))
SHARES = {"suite": "shapley", "background": np.zeros((1, 3)), "output": "prediction"}


def linear(weights=WEIGHTS):
    return fp.Model.from_predict(lambda rows: rows @ weights)


def written(report):
    return words(Page(report.to_html()).text), words(markdown_of(report))


def digests(report):
    (explainer,) = report.to_dict()["explainers"].values()
    return {name: each["digest"] for name, each in explainer["inputs"].items()}


def test_a_pass_says_what_was_checked_when_and_how():
    started = datetime.now(UTC).replace(microsecond=0)
    report = fp.audit(SLOPES, linear(), ROWS, seed=3, background=ROWS[:5])
    assert started <= datetime.fromisoformat(report.run.date) <= datetime.now(UTC)
    assert str(report).endswith("Judged as slopes of the prediction.")
    assert len(set(digests(report).values())) == 4
    for text in written(report):
        for part in (
            report.run.date,
            *digests(report).values(),
            f"numpy {np.__version__}",
            "the scores are slopes of the prediction",
            "40 of 40 rows came to a verdict; a pass needs 80%",
            *(result.prop.meaning for result in report.results),
            "fp.audit(scores, model, data, seed=3, background=background)",
        ):
            assert part in text


def test_each_digest_follows_its_own_input():
    given = {"explainer_or_scores": SLOPES, "model": linear(), "data": ROWS, "background": ROWS[:5]}
    first = digests(fp.audit(**given))

    def changed(**other):
        return {name for name, _ in digests(fp.audit(**given | other)).items() - first.items()}

    assert changed() == set()
    assert changed(model=linear(WEIGHTS * 1.0001)) == {"model"}
    assert changed(explainer_or_scores=SLOPES * 1.0001) == {"scores"}
    # A model is known by its outputs on these two.
    assert changed(data=ROWS[::-1]) == {"data", "model"}
    assert changed(background=ROWS[5:10]) == {"background", "model"}


def test_a_python_call_repeats_the_run():
    explainer = partial(fp.explainers.integrated_gradients)
    options = {"suite": "contribution", "properties": ["completeness"], "examples": 2, "seed": 5}
    first = fp.check(explainer, **options).to_dict()
    again = eval(first["run"]["command"], {"fp": fp, "partial": partial}).to_dict()
    assert first | {"run": None} == again | {"run": None}


def test_a_command_line_is_kept_as_it_was_typed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    typed = ["check", "gradient", "-p", "ranking", "--examples=2", "--json", "my report.json"]
    faithprop(*typed)
    command = json.loads(Path("my report.json").read_text())["run"]["command"]
    assert shlex.split(command) == ["faithprop", *typed]
    assert fp.audit(SLOPES, linear(), ROWS).run.command == "fp.audit(scores, model, data)"


def test_no_format_holds_a_value_of_the_rows_and_the_terminal_only_those_at_fault():
    rows = ROWS.round(6)
    report = fp.audit(SLOPES * [1, 1, 1.5], linear(), rows.tolist(), properties="quantitative")

    def shown(text):
        return {column for (_, column), value in np.ndenumerate(rows) if str(abs(value)) in text}

    assert shown(" ".join([*written(report), json.dumps(report.to_dict())])) == set()
    assert shown(str(report)) == {2}


def test_every_property_says_what_it_means_and_a_users_own_by_its_docstring():
    def small(trial):
        """No score is
        over ten.

        Legal asked for this.
        """
        return bool(trial.scores.max() <= 10)

    assert all(prop.meaning.endswith(".") for prop in PROPERTIES.values())
    assert (
        fp.audit(SLOPES, linear(), ROWS, properties=small)["small"].prop.meaning
        == "No score is over ten."
    )
    assert fp.Property("small", partial(small)).meaning == ""


def test_checks_that_do_not_apply_take_one_line_in_all_but_junit():
    names = ["completeness", "linearity", "unit-invariance", "dummy"]
    report = fp.check(
        fp.explainers.shapley, model=linear(), data=ROWS, properties=names, examples=2, **SHARES
    )
    line = (
        "did not apply: linearity, unit-invariance (it needs a changed model, and this one is "
        "fixed); dummy (the model ignores no feature)"
    )
    for text in (*written(report), words(report)):
        assert line in text
        assert "skipped" not in text
    cases = ElementTree.fromstring(junit_of(report)).findall(".//testcase[skipped]")
    assert [case.get("name") for case in cases] == names[1:]
    assert cases[-1].find("skipped").text == "the model ignores no feature"


def test_a_pass_on_sampled_truths_gives_its_resolution():
    rows = np.random.default_rng(0).normal(size=(6, 20))
    model = fp.Model.from_predict(lambda rows: rows.sum(axis=1) + 0.1 * rows[:, 0] * rows[:, 1])
    scores = rows + 0.05 * (rows[:, :1] * rows[:, 1:2]) * (np.arange(20) < 2)
    report = fp.audit(scores, model, rows, **SHARES | {"background": np.zeros((1, 20))})
    last = str(report).splitlines()[-1]
    assert (
        "Shapley values of the prediction, against 1 background row. The true values were" in last
    )
    assert "would show in a typical row" in last
    assert "sampled:" not in str(fp.audit(ROWS * WEIGHTS, linear(), ROWS, **SHARES))


def test_a_wrong_share_stands_beside_its_true_value():
    report = fp.audit(ROWS * WEIGHTS * [1, 1, -1], linear(), ROWS, **SHARES)
    example = report["shapley"].counterexample
    assert example.to_dict()["shares"] == pytest.approx(example.x * WEIGHTS)
    row = ["x2 (at fault)", f"{-example.x[2]:+.4g}", f"{example.x[2]:+.4g}", ""]
    assert row in Page(report.to_html()).rows


def test_the_pictures_show_the_scores_and_what_a_tolerance_would_admit():
    scores = ROWS * WEIGHTS
    scores[:10, 1] += np.abs(scores[:10]).max(axis=1) / 1000 * np.sign(ROWS[:10, 1])
    report = fp.audit(scores, linear(), ROWS, tolerance=1e-4, properties="shapley", **SHARES)
    dots, steps = (lines_of(each) for each in error_pictures(report.overviews["scores"]))
    assert np.array_equal(*np.round(dots["other features"], 9))
    assert np.count_nonzero(np.round(np.subtract(*dots["x1"]), 9)) == 10
    tolerances, beyond = steps["share of rows"]
    assert beyond[tolerances < 5e-4] == pytest.approx(0.25)
    assert beyond[tolerances > 2e-3].tolist() == [0]


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("factor", [0.0, 1e300])
def test_extreme_scores_are_drawn(factor):
    report = fp.audit(SLOPES * factor, linear(), ROWS, properties="quantitative")
    json.dumps(report.to_dict(), allow_nan=False)
    assert [bool(each.png()) for each in error_pictures(report.overviews["scores"])] == [True] * 2


def test_a_gate_is_evidence_too(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("rows.csv", ROWS, delimiter=",", header="a,b,c", comments="")
    Path("mine.py").write_text(
        "import faithprop as fp\nmodel = fp.Model.from_predict(lambda x: x.sum(1))"
    )
    config = (
        "[tool.faithprop.explainers.mine]\ntarget = 'shapley'\nmodel = 'mine.py:model'\n"
        "data = 'rows.csv'\nsuite = 'shapley'\nproperties = ['shapley', 'linearity']\nexamples = 4"
    )
    Path("pyproject.toml").write_text(config)
    assert faithprop("gate", "--update").exit_code == 0
    output = faithprop("gate", "--html", "gate.html", "--json", "gate.json").output
    assert "Judged as Shapley values of the prediction, against 40 background rows." in output
    report = json.loads(Path("gate.json").read_text())
    inputs = report["explainers"]["mine"]["inputs"]
    assert list(inputs) == ["model", "data", "background", "baseline"]
    page = words(Page(Path("gate.html").read_text()).text)
    for part in (
        *(each["digest"] for each in inputs.values()),
        report["run"]["date"],
        "4 of 4 cases came to a verdict",
        "did not apply: linearity",
        PROPERTIES["shapley"].meaning,
        "faithprop gate --html gate.html --json gate.json",
    ):
        assert part in page


def test_a_name_in_one_of_our_sentences_stays_text_in_markdown():
    name = "<img src=x> | *b* [a](b)"
    report = GateReport({"mine": [Change("baseline", "stale", name)]})
    html = MarkdownIt("gfm-like", {"linkify": False}).render(markdown_of(report))
    assert Page(html).rows[1][2] == name
