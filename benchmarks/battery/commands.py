"""Each command on one scenario, reduced to what they must agree on. They write in the cwd."""

import json
from pathlib import Path
from typing import NamedTuple

from typer.testing import CliRunner

import faithprop as fp
from faithprop.cli import app

_SMALL = {"examples": 8, "shrink_budget": 4}
explainer = model = None  # what the gate's config names


class Verdict(NamedTuple):
    exit_code: int
    accused: bool
    causes: set[str]
    text: str

    @classmethod
    def of(cls, report, results):
        causes = {each.counterexample.cause for each in results if each.counterexample}
        # A replay calls it an error when it comes to no verdict, so that this is not a fix.
        judged = [each for each in results if "can no longer be judged" not in each.reason]
        accused = any(each.verdict in ("violated", "error") for each in judged)
        return cls(report.exit_code, accused, causes - {None}, str(report))


def audit(scenario, given, changed):
    for each in (given, changed):
        report = fp.audit(each, scenario.fitted.model, scenario.data, **scenario.options)
        yield Verdict.of(report, report.results)


def _checked(scenario, given, **options):
    inputs = {"model": scenario.fitted.model, "data": scenario.data}
    return fp.check(given, **inputs, **scenario.options, **_SMALL, **options)


def check(scenario, given, changed):
    for each in (given, changed):
        yield Verdict.of(report := _checked(scenario, each), report.results)


def replay(scenario, given, changed):
    """Of a case that the changed explainer fails. Without one, there is only the check."""
    _checked(scenario, changed, case_dir="cases")
    if not (
        files := sorted(Path("cases").glob("*.json"), key=lambda path: path.stat().st_mtime_ns)
    ):
        yield from check(scenario, given, changed)
        return
    inputs = {"model": scenario.fitted.model, "data": scenario.data}
    for each in (given, changed):
        report = fp.replay(files[0], each, **inputs, background=scenario.options.get("background"))
        yield Verdict.of(report, [report.result])


def gate(scenario, given, changed):
    global explainer, model
    explainer, model = given, scenario.fitted.model
    options = scenario.options | _SMALL | {"data": scenario.fitted.data}
    options |= {"target": f"{__name__}:explainer", "model": f"{__name__}:model"}
    for key in options.keys() & {"data", "background"}:
        options[key].to_csv(f"{key}.csv", index=False)
        options[key] = f"{key}.csv"
    # But for its colons, JSON is TOML.
    lines = (f"{key.replace('_', '-')} = {json.dumps(value)}" for key, value in options.items())
    table = "\n".join(["[tool.faithprop.explainers.mine]", *lines]).replace('": ', '" = ')
    Path("pyproject.toml").write_text(table)
    if (
        update := CliRunner().invoke(app, ["gate", "--update"])
    ).exit_code or "violates" in update.output:
        yield from [Verdict(2, "violates" in update.output, set(), update.output)] * 2
        return
    for each in (given, changed):
        explainer = each
        run = CliRunner().invoke(app, ["gate", "--json", "gate.json"])
        changes = json.loads(Path("gate.json").read_text())["changes"]
        causes = {c["counterexample"]["cause"] for c in changes if c["counterexample"]}
        yield Verdict(run.exit_code, run.exit_code == 1, causes - {None}, run.output)
