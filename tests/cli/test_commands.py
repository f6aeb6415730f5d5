import csv
import json
import pickle
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from skops import io

from tests.helpers import ROWS, faithprop, words

HOSTILE = "=HYPERLINK(1) <img src=x> ``` | [red]{0}\x1b[2J"
FRAME = pd.DataFrame(ROWS, columns=[HOSTILE, "income", "debt"])
LABELS = ROWS @ [-3, 1, 1] > 0
MINE = """
import faithprop as fp
def absolute(q):
    return abs(fp.explainers.gradient(q))
def raising(q):
    raise ValueError("</failure>\\n```\\n<script>\\x00")
def scaled(q, factor=1.0):
    return factor * fp.explainers.gradient(q)
"""
AUDIT = "audit", "--model", "model.skops", "--data", "rows.csv"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(MINE)
    FRAME.assign(outcome=LABELS).to_csv("rows.csv", index=False)
    io.dump(LogisticRegression().fit(FRAME, LABELS), "model.skops")


def test_several_targets_share_one_report():
    result = faithprop(
        "check",
        "gradient",
        "mine.py:absolute",
        "-p",
        "qualitative",
        "--examples",
        10,
        "--json",
        "out/r.json",
    )
    report = json.loads(Path("out/r.json").read_text())
    assert (result.exit_code, report["format"], report["ok"]) == (1, 1, False)
    assert [(r["explainer"], r["verdict"]) for r in report["results"]] == [
        ("gradient", "held"),
        ("absolute", "violated"),
    ]
    assert f"faithprop replay {report['results'][1]['counterexample']['file']}" in result.output


def test_options_and_tolerance_reach_the_explainer():
    command = (
        "check",
        "mine.py:scaled",
        "-o",
        "factor=1.05",
        "-p",
        "quantitative",
        "--examples",
        10,
        "--no-save",
    )
    assert faithprop(*command).exit_code == 1
    assert faithprop(*command, "--tolerance", 0.1).exit_code == 0


def test_settings_come_from_the_config_and_flags_win(monkeypatch):
    Path("pyproject.toml").write_text(
        "[tool.faithprop]\nexamples = 7\nseed = 3\nexplainers.ours = 'mine.py:scaled'"
    )
    Path("inner").mkdir()
    monkeypatch.chdir("inner")
    assert faithprop("check", "--seed", 4, "--json", "r.json").exit_code == 0
    report = json.loads(Path("r.json").read_text())
    assert (report["seed"], report["results"][0]["explainer"], report["results"][-3]["held"]) == (
        4,
        "ours",
        7,
    )


def test_a_module_in_the_working_folder_is_a_target():
    Path("cli_target_module.py").write_text(MINE)
    assert faithprop("check", "cli_target_module:scaled", "--examples", 5).exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check"], "name an explainer"),
        (["check", "lyme"], "Did you mean 'lime'"),
        (["check", "mine.py"], "file.py:name"),
        (["check", "mine.py:absolut"], "Did you mean 'absolute'"),
        (["check", "absent.py:f"], "there is no file absent.py"),
        (["check", "absent.module:f"], "ModuleNotFoundError"),
        (["check", "mine.py:raising"], "raised ValueError"),
        (["check", "gradient", "-p", "rankings"], "Did you mean 'ranking'"),
        (["check", "gradient", "-o", "step=1"], "unknown option"),
        (["audit", "gradient"], "needs --model and --data"),
        ([*AUDIT], "either an explainer or --scores"),
        ([*AUDIT, "gradient", "--rows", "rows.csv"], "another of this command's files"),
        ([*AUDIT, "gradient", "--rows", "rows.xlsx"], "unknown file type"),
        ([*AUDIT, "gradient", "--label", "outcome"], "use --drop"),
        ([*AUDIT, "gradient", "--bounds", "debt=0"], "COLUMN=LOW:HIGH"),
        ([*AUDIT, "gradient", "--bounds", "debt=0:"], "outside its declared bounds"),
        (["replay", "absent.json"], "cannot be read"),
        (["gate"], "nothing to gate"),
    ],
)
def test_what_cannot_run_exits_2_and_says_why(arguments, message):
    result = faithprop(*arguments)
    assert (result.exit_code, "Traceback" in result.output) == (2, False)
    assert message in words(result.output)


def test_a_pickle_is_loaded_only_on_request():
    Path("model.pkl").write_bytes(pickle.dumps(io.load("model.skops")))
    command = "audit", "gradient", "--model", "model.pkl", "--data", "rows.csv"
    refused = faithprop(*command)
    assert (refused.exit_code, "--allow-pickle" in refused.output) == (2, True)
    assert faithprop(*command, "--allow-pickle").exit_code == 0


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_network_in_a_skops_file_needs_no_flag():
    io.dump(MLPClassifier((3,), max_iter=5, random_state=0).fit(FRAME, LABELS), "model.skops")
    assert faithprop(*AUDIT, "gradient").exit_code == 0


def test_trees_in_a_skops_file_need_the_flag_that_the_message_names():
    io.dump(RandomForestClassifier(2, random_state=0).fit(FRAME, LABELS), "model.skops")
    command = *AUDIT, "shapley", "--suite", "contribution", "-p", "completeness"
    assert "--allow-pickle" in words(faithprop(*command).output)
    assert faithprop(*command, "--allow-pickle").exit_code == 0


def test_a_skops_file_with_foreign_code_is_refused():
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    io.dump(make_pipeline(FunctionTransformer(words), LogisticRegression()), "model.skops")
    assert "does not trust: tests.helpers.words" in words(faithprop(*AUDIT, "gradient").output)


def test_scores_from_a_file_as_a_spreadsheet_saves_it():
    model = io.load("model.skops")
    scores = pd.DataFrame(
        model.predict_proba(FRAME).prod(axis=1)[:, None] * model.coef_, columns=FRAME.columns
    )
    scores.iloc[4] *= -1
    scores.astype(np.float32).iloc[:, ::-1].to_csv(
        "s.csv", sep=";", decimal=",", encoding="utf-8-sig", index=False
    )
    assert faithprop(*AUDIT, "--scores", "s.csv", "--rows", "out.parquet").exit_code == 1
    assert pd.read_parquet("out.parquet").query("verdict != 'held'")["row"].tolist() == [4]
    assert faithprop(*AUDIT, "--scores", "s.csv", "--max-violations", 0.03).exit_code == 0


@pytest.mark.parametrize(("target", "tag"), [("absolute", "failure"), ("raising", "error")])
def test_users_text_stays_text_in_every_output(target, tag):
    Path("summary.md").write_text("earlier step\n\n")
    files = "--junit", "out.xml", "--markdown", "summary.md", "--rows", "out.csv"
    files += ("--include-data",)
    result = faithprop(*AUDIT, f"mine.py:{target}", *files)
    assert "\x1b" not in result.output
    assert "[red]{0}" in result.output
    assert "<img src=x>" in words(ElementTree.parse("out.xml").find(f".//{tag}").text)
    html = MarkdownIt("gfm-like", {"linkify": False}).render(
        Path("summary.md").read_text(encoding="utf-8")
    )
    assert html.startswith("<p>earlier step")
    assert "<table>" in html
    assert "<img" not in html
    assert "<script" not in html
    with Path("out.csv").open(encoding="utf-8", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert not any(cell.startswith("=") for cell in cells)
    assert target == "raising" or f"'{HOSTILE}" in cells


def test_junit_is_not_green_when_nothing_was_checked():
    faithprop("check", "gradient", "-p", "finite", "--examples", 2, "--junit", "out.xml")
    assert ElementTree.parse("out.xml").getroot().get("errors") == "1"
