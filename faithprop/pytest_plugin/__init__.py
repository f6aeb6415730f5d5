"""The pytest plugin. pytest loads it in every project, so it imports nothing until it is used."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING

import pytest

from faithprop import hooks

if TYPE_CHECKING:
    from faithprop.runs.reports import Report

_OPTIONS = {"seed": "the seed of every faithprop search", "examples": "cases for each property"}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("faithprop")
    for name, meaning in _OPTIONS.items():
        group.addoption(f"--faithprop-{name}", type=int, metavar="N", help=meaning)


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(_Summary(config), "faithprop-summary")


class _Summary:
    """Findings travel on the test reports, which pytest-xdist brings back from its workers."""

    def __init__(self, config: pytest.Config) -> None:
        given = {name: config.getoption(f"--faithprop-{name}") for name in _OPTIONS}
        self._overrides = {name: value for name, value in given.items() if value is not None}
        self._verbose = config.get_verbosity() > 0
        self._reports: list[Report] = []
        self._verdicts: list[tuple[str, str, str]] = []
        self._accounts: dict[str, tuple[str, int]] = {}

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self) -> Iterator[None]:
        outer = hooks.overrides, hooks.listeners
        hooks.overrides, hooks.listeners = self._overrides, [self._reports.append]
        try:
            return (yield)
        finally:
            hooks.overrides, hooks.listeners = outer

    @pytest.hookimpl(wrapper=True, tryfirst=True)  # outermost, so that it sees xfail's outcome
    def pytest_runtest_makereport(self) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        outcome = yield
        if self._reports:
            from faithprop.render.accounts import accounts
            from faithprop.render.text import inert, of_account
            from faithprop.results.redaction import abridged

            results = abridged([result for report in self._reports for result in report.results])
            expected = outcome.skipped and hasattr(outcome, "wasxfail")
            # pytest itself shows a failure in full, so by default the summary gives it one line.
            lead = "as expected, " if expected else ""
            vars(outcome)["faithprop"] = {
                "verdicts": [
                    (inert(each.explainer), inert(each.property), each.verdict)
                    for each in results
                    if not (expected and each.verdict == "violated")
                ],
                "accounts": [
                    f"{of_account(each)}\n" if self._verbose else lead + inert(each.line)
                    for each in accounts(results)
                ],
            }
            self._reports.clear()
        return outcome

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        found = getattr(report, "faithprop", {})
        self._verdicts += map(tuple, found.get("verdicts", ()))
        for position, account in enumerate(found.get("accounts", ())):
            place = report.nodeid, position
            self._accounts[account] = min(place, self._accounts.get(account, place))

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if not (self._verdicts or self._accounts):
            return
        terminalreporter.section("faithprop")
        # Sorted, so that the summary does not depend on which worker finished first.
        for account in sorted(self._accounts, key=self._accounts.__getitem__):
            terminalreporter.write_line(account)
        groups: dict[tuple[str, str], list[str]] = {}
        for explainer, prop, verdict in sorted(set(self._verdicts)):
            groups.setdefault((explainer, verdict), []).append(prop)
        for (explainer, verdict), props in sorted(groups.items()):
            terminalreporter.write_line(f"{explainer} {verdict}: {', '.join(props)}")
