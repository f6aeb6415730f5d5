"""`parametrize`: one pytest test for each explainer and property."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import pytest

from faithprop import hooks
from faithprop.cases.query import Explainer
from faithprop.errors import UsageError, unknown
from faithprop.judging.runner import name_of
from faithprop.results.result import Result
from faithprop.runs.checking import check
from faithprop.runs.reports import Report
from faithprop.settings import Settings
from faithprop.storage.targets import Target
from faithprop.suites import select, stated_claim


class Violation(AssertionError):
    """The only failure that a known failure excuses: an explainer that raises is still an error."""


@dataclass(frozen=True, repr=False)
class PropertyCheck:
    """What the decorated test receives. Calling it asserts the property."""

    explainer: str
    property: str
    known_failure: bool
    _report: Callable[..., Report]
    _selected: int

    def __call__(self) -> Result:
        __tracebackhide__ = True
        whole = self._report(**hooks.overrides)
        if whole.partial:
            raise KeyboardInterrupt(f"\n{whole}")
        result = whole[self.property]
        # `finite` joins a report unasked when scores are malformed, and has no test of its own.
        unasked = whole.results[self._selected :]
        overview = whole.overviews[self.explainer]
        # The property that the whole search is counted by stops early once it is violated.
        decided = min(max(overview.coverage.decided, result.held), overview.coverage.asked)
        coverage = replace(overview.coverage, decided=decided)
        overview = replace(overview, coverage=coverage, metrics={})
        report = replace(whole, results=(result, *unasked), overviews={self.explainer: overview})
        hooks.announce(report)
        if unasked:
            pytest.fail(str(report), pytrace=False)
        if result.verdict == "violated":
            raise Violation(f"\n{report}")
        checked = any(r.prop.faithfulness and r.verdict != "skipped" for r in whole.results)
        if result.verdict == "skipped" and checked and not self.known_failure:
            pytest.skip(result.reason)
        if result.verdict != "held" or (result.prop.faithfulness and not coverage.enough):
            pytest.fail(str(report), pytrace=False)
        return result

    def __repr__(self) -> str:
        return f"{self.explainer}-{self.property}"


def parametrize(
    explainers: Iterable[Explainer | str] | Mapping[str, Explainer | str] | Explainer | str,
    *,
    known_failures: Mapping[str, str] | None = None,
    **options: Any,
) -> pytest.MarkDecorator:
    """Decorate `def test_...(check): check()` to get tests with ids such as `lime-qualitative`.

    `known_failures` maps such ids to reasons. Each must be violated, or its test fails. `options`
    are those of `check`; one search serves all of an explainer's tests.
    """
    claim = stated_claim(Settings.parse(options, "check"))
    options["properties"] = select(options.get("properties"), claim)
    known, parameters = dict(known_failures or {}), {}
    for name, explainer in _named(explainers).items():
        report = cache(partial(check, explainer, name=name, **options))
        for prop in options["properties"]:
            test_id = f"{name}-{prop.name}"
            marks = (
                [pytest.mark.xfail(reason=known[test_id], raises=Violation, strict=True)]
                if test_id in known
                else []
            )
            each = PropertyCheck(
                name, prop.name, test_id in known, report, len(options["properties"])
            )
            parameters[test_id] = pytest.param(each, id=test_id, marks=marks)
    for test_id in known.keys() - parameters.keys():
        raise unknown("known failure", test_id, parameters)
    return pytest.mark.parametrize("check", list(parameters.values()))


def _named(explainers: Any) -> dict[str, Explainer]:
    if isinstance(explainers, str) or callable(explainers):
        explainers = [explainers]
    if not isinstance(explainers, Mapping):
        listed = list(explainers)
        explainers = {e.rpartition(":")[2] if isinstance(e, str) else name_of(e): e for e in listed}
        if len(explainers) < len(listed):
            raise UsageError("two explainers have the same name; pass {name: explainer} instead")
    if not explainers:
        raise UsageError("there is no explainer to test")
    return {name: Target(e).load() if isinstance(e, str) else e for name, e in explainers.items()}
