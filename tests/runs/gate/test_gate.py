"""The gate through the command line, on a small noisy explainer whose quality is an option."""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import faithprop, words

EXPLAINERS = """
import numpy as np
import faithprop as fp

def explain(q, noise=0.0, stream=0, bug=None):
    scores = fp.explainers.gradient(q)
    if noise:
        scores = scores * np.random.default_rng([q.seed, stream]).normal(1, noise, len(scores))
    if bug == "raises" and len(q.x) > 3:
        raise RuntimeError("<b>|`singular`")
    if bug == "refuses" and len(q.x) > 3:
        raise fp.Unsupported
    bugs = {"abs": abs(scores), "rare": scores * (1 - 2 * (len(q.x) > 10)), "scale": 2 * scores}
    bugs |= {"huge": 5 * scores, "silent": 0 * scores, "faint": scores / 100}
    bugs |= {"turned": 5 * np.where(np.arange(len(scores)) % 2, 0.1 * scores, scores)}
    return bugs.get(bug, scores)
"""
CONFIG = """
[tool.faithprop]
examples = 30
properties = ["qualitative", "quantitative", "finite"]

[tool.faithprop.explainers]
exact = {{ target = "mine.py:explain", options = {{ {exact} }} }}
noisy = {{ target = "mine.py:explain", options = {{ {noisy} }} }}
"""


def configure(exact="", noisy="noise = 0.05"):
    Path("pyproject.toml").write_text(CONFIG.format(exact=exact, noisy=noisy))


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        Path("mine.py").write_text(EXPLAINERS)
        configure()
        assert faithprop("gate", "--update").exit_code == 0
    return folder


@pytest.fixture(autouse=True)
def project(recorded, tmp_path, monkeypatch):
    shutil.copytree(recorded, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def baseline():
    return {path.name: path.read_bytes() for path in Path("faithprop-baseline").glob("[!.]*")}


def gate(name):
    result = faithprop("gate", name, "--json", "gate.json")
    changes = json.loads(Path("gate.json").read_text())["changes"]
    return result.exit_code, {each["name"]: each for each in changes if each["direction"] != "same"}


def test_unchanged_explainers_pass_and_record_the_same_bytes():
    before = baseline()
    assert faithprop("gate").exit_code == 0
    assert faithprop("gate", "--update").exit_code == 0
    assert baseline() == before


def test_the_cases_come_from_the_baseline_and_not_from_a_strategy(monkeypatch):
    monkeypatch.setattr("faithprop.search.engine._round", None)
    assert faithprop("gate").exit_code == 0


@pytest.mark.parametrize("stream", range(1, 6))
def test_another_random_stream_passes(stream):
    configure(noisy=f"noise = 0.05, stream = {stream}")
    assert gate("noisy") == (0, {})


@pytest.mark.parametrize(("bug", "features"), [("abs", 1), ("rare", 11)])
def test_a_property_that_held_fails_with_a_shrunk_example(bug, features):
    configure(exact=f"bug = '{bug}'")
    code, changes = gate("exact")
    assert (code, len(changes["qualitative"]["counterexample"]["x"])) == (1, features)


def test_more_noise_fails_and_less_is_a_gain():
    configure(noisy="noise = 0.25")
    code, changes = gate("noisy")
    assert (code, changes["noise"]["direction"]) == (1, "worse")
    configure(noisy="noise = 0.01")
    code, changes = gate("noisy")
    assert (code, changes["noise"]["direction"]) == (0, "better")


def test_more_error_fails_where_the_property_was_already_violated():
    configure(noisy="noise = 0.025, bug = 'scale'")
    code, changes = gate("noisy")
    assert (code, changes["error"]["direction"]) == (1, "worse")
    assert len(changes["error"]["counterexample"]["x"]) <= 2


@pytest.mark.parametrize(
    ("bug", "line"), [("silent", "size"), ("faint", "size"), ("turned", "angle")]
)
def test_scores_that_collapse_or_turn_away_fail_although_their_error_falls(bug, line):
    configure(noisy="noise = 0.005, bug = 'huge'")
    assert faithprop("gate", "--update", "--accept", "noisy").exit_code == 0
    configure(noisy=f"noise = 0.005, bug = '{bug}'")
    code, changes = gate("noisy")
    assert (code, changes[line]["direction"]) == (1, "worse")
    assert line == "angle" or {each["direction"] for each in changes.values()} == {"worse"}


def test_an_update_keeps_what_another_recorded_meanwhile():
    configure(exact="bug = 'abs'", noisy="noise = 0.25")
    meanwhile = """
from faithprop.cli import app
if not pathlib.Path("started").exists():
    pathlib.Path("started").touch()
    app(["gate", "--update", "--accept", "noisy"], standalone_mode=False)
"""
    edit("mine.py", "    scores = fp", f"    exec({meanwhile!r}, globals())\n    scores = fp")
    edit("mine.py", "import numpy", "import pathlib, numpy")
    assert faithprop("gate", "--update", "--accept", "exact").exit_code == 0
    summaries = json.loads(Path("faithprop-baseline/summary.json").read_text())["explainers"]
    assert [each["options"] for each in summaries.values()] == [{"bug": "abs"}, {"noise": 0.25}]


def test_refusing_cases_is_a_regression():
    configure(exact="bug = 'refuses'")
    code, changes = gate("exact")
    assert (code, "coverage" in changes) == (1, True)


def test_an_explainer_that_raises_neither_passes_nor_is_recorded():
    before = baseline()
    configure(noisy="bug = 'raises'")
    for options in ([], ["--update"]):
        result = faithprop("gate", *options)
        assert (result.exit_code, "RuntimeError" in result.output) == (2, True)
    assert baseline() == before


def test_updating_one_explainer_keeps_the_others():
    configure(exact="bug = 'abs'", noisy="noise = 0.25")
    assert faithprop("gate", "--update", "--accept", "noisy").exit_code == 0
    assert (gate("noisy")[0], gate("exact")[0]) == (0, 1)
    assert len(baseline()) == 3


def edit(path, old, new):
    Path(path).write_text(Path(path).read_text().replace(old, new))


def arrays():
    return next(Path("faithprop-baseline").glob("*.xz"))


@pytest.mark.parametrize(
    ("damage", "message", "remedy"),
    [
        (lambda: shutil.rmtree("faithprop-baseline"), "no baseline", "--update"),
        (lambda: arrays().unlink(), "is missing", "--update"),
        (lambda: arrays().write_bytes(b"x"), "is damaged", "--update"),
        (lambda: edit("faithprop-baseline/summary.json", "{", "<<<<<<<"), "is damaged", "--update"),
        (
            lambda: edit("faithprop-baseline/summary.json", '"format": 3', '"format": 99'),
            "format 99",
            "Upgrade",
        ),
        (
            lambda: edit("pyproject.toml", "examples = 30", "examples = 30\ntolerance = 0.5"),
            "stale",
            "--update",
        ),
        (
            lambda: edit("pyproject.toml", "exact =", "# exact ="),
            "no longer in the config",
            "--update",
        ),
        (
            lambda: edit("pyproject.toml", "exact =", "new = 'lime'\nexact ="),
            "no explainer 'new'",
            "--update",
        ),
        (
            lambda: edit("pyproject.toml", "examples", "exampels"),
            "unknown key",
            "Did you mean 'examples'",
        ),
        (
            lambda: edit("pyproject.toml", "options", "optoins"),
            "explainers.exact",
            "Did you mean 'options'",
        ),
        (lambda: edit("pyproject.toml", "noise", "nois"), "unknown option", "Did you mean 'noise'"),
        (lambda: edit("pyproject.toml", "30", "'many'"), "tool.faithprop.examples", "integer"),
        (lambda: edit("pyproject.toml", "= 30", "="), "not valid TOML", "line 3"),
    ],
)
def test_what_cannot_be_compared_exits_2_with_the_remedy(damage, message, remedy):
    damage()
    result = faithprop("gate")
    assert result.exit_code == 2
    assert message in words(result.output)
    assert remedy in words(result.output)


def test_an_update_does_not_overwrite_a_newer_format():
    edit("faithprop-baseline/summary.json", '"format": 3', '"format": 99')
    before = baseline()
    assert faithprop("gate", "--update").exit_code == 2
    assert baseline() == before


def test_killing_an_update_at_its_last_step_leaves_the_old_baseline_whole():
    killer = """
import os, pathlib, signal
from faithprop.cli import app
replace = pathlib.Path.replace
def die_at_the_summary(self, target):
    if target.name == "summary.json":
        os.kill(os.getpid(), signal.SIGKILL)
    return replace(self, target)
pathlib.Path.replace = die_at_the_summary
app(["gate", "--update", "--accept", "noisy"])
"""
    before = baseline()
    configure(noisy="noise = 0.25")
    assert subprocess.run([sys.executable, "-c", killer]).returncode == -signal.SIGKILL
    assert before.items() < baseline().items()
    configure()
    assert faithprop("gate").exit_code == 0


def test_an_update_records_a_regression_only_if_it_is_accepted():
    before = baseline()
    configure(exact="bug = 'abs'")
    edit("pyproject.toml", "examples = 30", "examples = 30\nshrink-budget = 0")
    refused = faithprop("gate", "--update", "exact")
    assert (refused.exit_code, baseline()) == (1, before)
    assert "exact violates qualitative" in refused.output
    assert faithprop("gate", "--accept").exit_code == 2
    assert faithprop("gate", "--update", "--accept", "exact").exit_code == 0
    assert gate("exact") == (0, {})


@pytest.mark.parametrize(
    "cover",
    [
        lambda: edit("pyproject.toml", "examples = 30", "examples = 31\ntolerance = 0.9"),
        lambda: [file.unlink() for file in Path("faithprop-baseline").glob("*.xz")],
    ],
)
def test_new_settings_or_lost_cases_let_no_regression_into_an_update(cover):
    configure(exact="bug = 'scale'")
    cover()
    assert faithprop("gate", "--update", "exact").exit_code == 1


def test_contributions_are_gated_too():
    table = "[tool.faithprop.explainers.s]\ntarget = '{}'\nsuite = 'contribution'\n"
    table += "examples = 8\ncases = 'awkward'"
    Path("pyproject.toml").write_text(table.format("shapley"))
    assert faithprop("gate", "--update").exit_code == 0
    assert gate("s") == (0, {})
    Path("pyproject.toml").write_text(table.format("gradient"))
    assert "completeness" in gate("s")[1]


@pytest.mark.parametrize("key", ["suite", "reference"])
def test_code_that_only_the_baseline_names_is_not_run(key):
    Path("retired.py").write_text("open('ran', 'w').close()")
    summary = Path("faithprop-baseline/summary.json")
    content = json.loads(summary.read_text())
    content["explainers"]["exact"]["settings"][key] = "retired.py:definition"
    summary.write_text(json.dumps(content))
    status, changes = gate("exact")
    assert (status, list(changes), Path("ran").exists()) == (2, [key], False)


def test_too_few_cases_to_compare_are_no_pass():
    def few(noisy):
        Path("pyproject.toml").write_text(CONFIG.format(exact="", noisy=noisy).replace("30", "5"))

    few("bug = 'scale'")
    assert faithprop("gate", "--update", "--accept", "noisy").exit_code == 0
    few("bug = 'huge'")
    code, changes = gate("noisy")
    assert code == 2
    assert "a comparison needs 9 examples" in changes["error"]["summary"]
