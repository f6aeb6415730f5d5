import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import faithprop as fp
from faithprop.errors import UsageError
from faithprop.explainers import gradient
from faithprop.models import Mixture
from faithprop.storage.codec import StoredCase
from tests.helpers import ROWS, drawn, faithprop, words

STORED = Path(__file__).parents[1] / "stored" / "format-1"
MINE = "--explainer", "mine.py:explain"
BUGGY = "import faithprop as fp\ndef explain(q):\n    return abs(fp.explainers.gradient(q))\n"
MODEL = (
    "import faithprop as fp\nmodel = fp.Model.from_jax(lambda x: x[0] - {} * x[1], logits=True)\n"
)


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(BUGGY)
    return tmp_path


def saved(*options):
    assert faithprop("check", "mine.py:explain", "-p", "qualitative", *options).exit_code == 1
    (path,) = Path("faithprop-cases").glob("*.json")
    return path


def test_every_kind_of_case_survives_json():
    cases = drawn(fp.strategies.contribution_cases() | fp.strategies.awkward_cases(), 50)
    cases += [replace(case, model=Mixture.of(case.model, case.model)) for case in cases]
    for case in cases:
        text = StoredCase.of(case).model_dump_json()
        assert StoredCase.model_validate_json(text).restored().digest == case.digest


@pytest.mark.parametrize("path", sorted(STORED.glob("*.json")), ids=lambda path: path.stem)
def test_cases_stored_by_a_release_still_replay(path):
    replays = [fp.replay(path, lambda q, s=s: np.full(len(q.x), s)) for s in (7.0, -7.0)]
    assert "still violated" in {each.status for each in replays}


def test_replay_tells_violated_fixed_and_error_apart(project):
    path = saved()
    for source, code, status in [
        (BUGGY, 1, "still violated"),
        (BUGGY.replace("abs", ""), 0, "fixed"),
        (BUGGY.replace("abs", "float('nan') * "), 1, "still violated"),
        (BUGGY.replace("abs", "1 / 0 * "), 2, "error"),
        (BUGGY.replace("return abs", "raise fp.Unsupported"), 2, "error"),
    ]:
        Path("mine.py").write_text(source)
        result = faithprop("replay", path, *MINE)
        assert (result.exit_code, result.output.splitlines()[-1].split(":")[0]) == (code, status)


def test_replay_works_from_another_folder(project, monkeypatch):
    path = saved().resolve()
    Path("pyproject.toml").write_text("[tool.faithprop.explainers]\nours = 'mine.py:explain'")
    monkeypatch.chdir("faithprop-cases")
    assert faithprop("replay", path).exit_code == 1


def test_pdb_stops_inside_the_explainer(project):
    result = faithprop("replay", saved(), *MINE, "--pdb", stdin="p 'label', q.label\ncontinue\n")
    assert "explain()" in result.output
    assert "('label', " in result.output
    assert result.exit_code == 1


def test_a_saved_case_guards_against_a_bug_that_the_search_misses(project):
    path = saved()
    x = json.loads(path.read_text())["case"]["x"]
    Path("mine.py").write_text(BUGGY.replace("abs(", f"(-1 if list(q.x) == {x} else 1) * ("))
    options = (
        "check",
        "mine.py:explain",
        "-p",
        "qualitative",
        "--cases",
        "mine.py:wide",
        "--examples",
        5,
    )
    with Path("mine.py").open("a") as file:
        file.write("wide = fp.strategies.cases(min_features=3)\n")
    assert faithprop(*options, "--no-save").exit_code == 0
    assert faithprop(*options).exit_code == 1
    assert path.exists()


def test_saved_cases_do_not_change_a_seeds_report(project):
    reports = []
    for _ in range(2):
        saved("--json", "report.json")
        reports.append(json.loads(Path("report.json").read_text()) | {"run": None})
    assert reports[0] == reports[1]


def test_a_case_notices_that_the_users_model_has_changed(project):
    Path("model.py").write_text(MODEL.format(1))
    np.savetxt("rows.csv", ROWS, delimiter=",", header="a,b,c", comments="")
    path = saved("--model", "model.py:model", "--data", "rows.csv")
    command = "replay", path, *MINE, "--model", "model.py:model", "--data", "rows.csv"
    assert faithprop(*command).exit_code == 1
    Path("model.py").write_text(MODEL.format(1.01))
    result = faithprop(*command)
    assert (result.exit_code, "the model has changed" in result.output) == (2, True)
    again = faithprop("check", "mine.py:explain", "--model", "model.py:model", "--data", "rows.csv")
    assert "was not replayed: the model has changed" in words(again.output)


def test_the_printed_test_fails_until_the_bug_is_fixed(project):
    path = saved()
    record = json.loads(path.read_text())
    record["explainer"] = record["reason"] = record["case"]["domain"]["names"][0] = (
        "'''\"\n\\ import os #"
    )
    path.write_text(json.dumps(record))
    scope = {}
    exec(faithprop("replay", path, "--pytest").output, scope)
    shutil.rmtree("faithprop-cases")
    (test,) = (value for name, value in scope.items() if name.startswith("test_"))
    with pytest.raises(AssertionError, match="still violated"):
        test()
    Path("mine.py").write_text(BUGGY.replace("abs", ""))
    test()


def test_the_api_saves_only_when_asked(project):
    def negated(q):
        return -gradient(q)

    assert fp.check(negated, properties=["qualitative"]).results[0].counterexample.file is None
    file = (
        fp.check(negated, properties=["qualitative"], case_dir="kept")
        .results[0]
        .counterexample.file
    )
    assert fp.replay(file, gradient).status == "fixed"
    with pytest.raises(UsageError, match="cannot name its explainer"):
        fp.replay(file)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:200], "is damaged"),
        (lambda text: "[]", "is damaged"),
        (lambda text: text.replace('"format": 1', '"format": 99'), "Upgrade faithprop"),
        (lambda text: text.replace('"label": 1', '"label": 9'), "is damaged"),
        (lambda text: text.replace('"network"', '"other"'), "is damaged"),
        (lambda text: text.replace('"x": [', '"x": [3, '), "is damaged"),
    ],
)
def test_a_damaged_case_is_refused(tmp_path, damage, message):
    path = tmp_path / "case.json"
    path.write_text(damage((STORED / "shap-qualitative.json").read_text()))
    with pytest.raises(UsageError, match=message):
        fp.replay(path)


def test_a_case_saved_again_by_a_windows_editor_replays(tmp_path):
    text = (STORED / "shap-qualitative.json").read_text().replace("\n", "\r\n")
    (tmp_path / "case.json").write_bytes(text.encode("utf-8-sig"))
    assert fp.replay(tmp_path / "case.json", gradient).status == "fixed"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"label": 1', '"label": -1'),
        ('"identity"', '"zzz"'),
        ('"biases": [\n    [0.0]', '"biases": [0'),
    ],
)
def test_a_case_with_impossible_values_is_refused(old, new, tmp_path):
    text = (STORED / "shap-qualitative.json").read_text()
    assert old in text
    (tmp_path / "case.json").write_text(text.replace(old, new))
    with pytest.raises(fp.FaithpropError, match="damaged"):
        fp.replay(tmp_path / "case.json")
