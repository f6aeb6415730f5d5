"""The user's rows stay where they are, and a case file runs no code."""

import lzma
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import faithprop as fp
from faithprop.errors import quoted
from faithprop.models import Network
from faithprop.render.accounts import accounts
from faithprop.render.junit import junit_of
from faithprop.render.markdown import markdown_of
from faithprop.render.pictures import pictures_of
from tests.helpers import ROWS, faithprop, words

STORED = Path(__file__).parents[1] / "stored" / "format-1" / "own-model"
MINE = """
import faithprop as fp
open("imported", "w").close()
model = fp.Model.from_jax(lambda x: x[0] - x[1] + x[2], logits=True)
def unsigned(q):
    return abs(fp.explainers.gradient(q))
def evenly(q):
    return [fp.explainers.shapley(q).mean()] * 3
"""
CONFIG = """
[tool.faithprop.explainers.mine]
target = "mine.py:unsigned"
model = "mine.py:model"
data = "rows.csv"
properties = ["qualitative"]
examples = 20
"""
OWN = "--model", "mine.py:model", "--data", "rows.csv"
VALUES = ROWS.round(7)


def save_rows(rows, name="rows.csv"):
    np.savetxt(name, rows, "%.7f", ",", header="a,b,c", comments="")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(MINE + f"# {tmp_path}")
    save_rows(VALUES)


def values_in(pattern):
    files = [file for file in Path().glob(pattern) if file.is_file()]
    assert files
    contents = (
        lzma.decompress(f.read_bytes()) if f.suffix == ".xz" else f.read_bytes() for f in files
    )
    text = b"".join(contents).decode()
    return sum(str(abs(value)) in text for value in VALUES.ravel())


def printed_replay(result):
    return shlex.split(re.search(r"faithprop (replay .*)", result.output)[1])


@pytest.mark.parametrize("flags", [(), ("--include-data",)])
def test_cases_and_baselines_hold_rows_only_on_request(flags):
    Path("pyproject.toml").write_text(CONFIG)
    replay = printed_replay(faithprop("check", *flags))
    assert faithprop("gate", "--update", *flags).exit_code == 0
    for folder in ("faithprop-cases", "faithprop-baseline"):
        assert values_in(f"{folder}/*") == (VALUES.size if flags else 0)
    assert (faithprop(*replay).exit_code, faithprop("gate").exit_code) == (1, 0)


@pytest.mark.parametrize("rows", [1, 30])
def test_a_saved_case_holds_no_value_of_a_constant_column(rows):
    data = np.c_[np.full(rows, 81234.56), np.linspace(1, 2, rows)]
    model = fp.Model.from_predict(lambda each: each.sum(axis=1))
    report = fp.check(lambda q: -np.ones(2), model=model, data=data, examples=3, case_dir="cases")
    assert "81234" not in Path(report["qualitative"].counterexample.file).read_text()


def test_no_premise_makes_a_public_case_of_the_users_row():
    def lopsided(q):
        return fp.explainers.shapley(q) * [1, 2, 1]

    model = Network.linear([1, -1, 0.5])
    report = fp.check(lopsided, model=model, data=VALUES[:8], suite="shapley", examples=3)
    assert all(each.counterexample.private for each in report.results if each.counterexample)


def test_reports_hold_rows_only_on_request():
    files = "--json", "out/r.json", "--html", "out/r.html", "--junit", "out/r.xml"
    files += "--markdown", "out/r.md", "--rows", "out/r.csv"
    assert "of the data" in faithprop("audit", "mine.py:unsigned", *OWN, *files).output
    faithprop("audit", "mine.py:unsigned", *OWN, "-p", "qualitative", *files)
    assert values_in("out/*") == 0
    faithprop("audit", "mine.py:unsigned", *OWN, "-p", "qualitative", *files, "--include-data")
    assert values_in("out/*") == 3


FAR = VALUES + 7_654
SUM = fp.Model.from_predict(lambda rows: (rows - 7_654).sum(axis=1))


def raising(q):
    raise ValueError(f"bad row\n{q.x.tolist()}" * 1000)


def refusing(q):
    raise fp.Unsupported(quoted(q.x.tolist()))


def asserting(trial):
    raise AssertionError(str(trial.case.x.tolist()))


@pytest.mark.parametrize(
    ("explainer", "options"),
    [
        (raising, {}),
        (refusing, {}),
        (lambda q: np.ones(3), {"properties": [asserting]}),
        (lambda q: -np.ones(3), {"properties": ["qualitative"]}),
        (lambda q: -np.ones(3), {"properties": ["qualitative"], "radius": 1}),
    ],
    ids=["exception", "refusal", "own property", "witness", "radius"],
)
def test_no_message_takes_a_row_into_a_file(explainer, options):
    def written(**more):
        report = fp.audit(explainer, SUM, FAR[:4], **options, **more)
        assert len(str(report)) < 10_000
        return f"{report.to_dict()} {junit_of(report)} {markdown_of(report)}"

    assert not re.search(r"765\d\.\d", written())
    assert re.search(r"765\d\.\d", written(include_data=True))


def test_pictures_of_the_users_rows_are_relative_to_the_input():
    report = fp.audit(-np.ones((4, 3)), SUM, FAR[:4], properties=["qualitative"])
    axes = pictures_of(accounts(report.results)[0])[0].figure.axes[0]
    assert axes.get_xlabel().startswith("change in")
    assert np.abs([*axes.get_xlim(), axes.patches[0].get_x()]).max() < 10


def test_a_reference_follows_a_premise_and_a_background_and_notices_other_rows():
    save_rows(VALUES[:3], "few.csv")
    options = "--suite", "contribution", "-p", "missingness", "--background", "few.csv"
    replay = printed_replay(faithprop("check", "mine.py:evenly", *OWN, *options))
    assert (faithprop(*replay).exit_code, values_in("faithprop-cases/*")) == (1, 0)
    assert "--background" in faithprop(*replay[:-2]).output
    save_rows(VALUES[1:4], "few.csv")
    assert "has changed since it was stored" in words(faithprop(*replay).output)


@pytest.mark.parametrize("named", [(), ("--explainer", "gradient")])
def test_replay_imports_nothing_that_only_the_file_names(named):
    replay = printed_replay(faithprop("check", "mine.py:unsigned", *OWN, "-p", "qualitative"))
    Path("imported").unlink()
    Path("mine.py").write_text(MINE)
    result = faithprop(*replay[:2], *named)
    assert (result.exit_code, "only the case file names" in result.output) == (2, True)
    assert not Path("imported").exists()
    assert faithprop(*replay).exit_code == 1


def test_format_1_files_on_a_users_model_still_replay_and_gate_without_the_data():
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    Path("rows.csv").unlink()
    Path("config.toml").rename("pyproject.toml")
    assert faithprop("replay", *Path("cases").glob("*.json")).exit_code == 1
    assert faithprop("gate").exit_code == 0
