"""The last line of a report. That of a pass says what it rests on."""

from collections.abc import Mapping

from faithprop.render.figures import percent
from faithprop.results.gate import GateRecord
from faithprop.results.report import Coverage, Overview, ReportRecord


def conclusion_of(report: ReportRecord) -> str:
    verdicts = [result.verdict for result in report.results if not result.tolerated]
    coverages = [overview.coverage for overview in report.overviews.values()]
    least_covered = min(
        coverages, key=lambda each: (each.enough, each.decided / max(each.asked, 1))
    )
    if report.partial:
        return f"PARTIAL: cut short, so these are only the {least_covered.unit} that were finished."
    if report.ok:
        found = "no violation"
        if tolerated := len(report.results) - len(verdicts):
            found = f"violations of {tolerated} of the checks stay within the allowed share"
        first = f"PASS: {found} in the {extent_of(least_covered)} that came to a verdict."
        idle = dict.fromkeys(each.property for each in report.results if each.verdict == "skipped")
        never = [f"Never ran: {', '.join(idle)}."] if idle else []
        return " ".join([first, *_grounds(report.overviews), *never, *_not_compared(report)])
    if "error" in verdicts:
        return (
            "ERROR: the explainer or the model raised an exception, crashed, or changed its input."
        )
    if "violated" in verdicts:
        ran = sum(result.verdict != "skipped" for result in report.results)
        return f"FAIL: {verdicts.count('violated')} of {ran} checks violated."
    if "undecided" in verdicts:
        return "NOT CHECKED: too little could be decided, for the reason above."
    if not least_covered.decided:
        return "NOT CHECKED: no faithfulness property applied to any case."
    remedy = "--min-coverage" if least_covered.unit == "rows" else "--examples"
    return (
        f"NOT CHECKED: only {extent_of(least_covered)} came to a verdict, and a pass needs "
        f"{least_covered.least:.0%}. Remove the cause above, or lower `{remedy}`."
    )


def gate_conclusion_of(report: GateRecord) -> str:
    worse, better, stale = (report.count(each) for each in ("worse", "better", "stale"))
    if report.update == "recorded":
        return f"UPDATED: {f'accepted {worse}' if worse else 'nothing'} worse than the baseline."
    if worse:
        kept = ", so nothing was written" if report.update == "refused" else ""
        remedy = "If that is intended, run `faithprop gate --update --accept`."
        return f"FAIL: {worse} worse than the baseline{kept}. {remedy}"
    if stale:
        remedy = "Run `faithprop gate --update` and commit the result."
        return f"NOT CHECKED: {stale} stale, and nothing else is worse than the baseline. {remedy}"
    gain = [f"{better} better: `faithprop gate --update` records that."] if better else []
    return " ".join(
        ["PASS: nothing is worse than the baseline.", *gain, *_grounds(report.overviews)]
    )


def claim_of(overview: Overview) -> str:
    return f"{overview.in_words} (inferred)" if overview.claim.inferred else overview.in_words


def extent_of(coverage: Coverage) -> str:
    return f"{coverage.decided:,} of {coverage.asked:,} {coverage.unit}"


def _not_compared(report: ReportRecord) -> list[str]:
    """A pass names the method, and must not seem to confirm it if its definition was left out."""
    selected = {each.property for each in report.results}
    suites = (each.claim.suite for each in report.overviews.values())
    left_out = {each.name: each.noun for each in suites if each.reference}
    return [
        f"The scores were not compared with the {noun}s: `{name}` was not selected."
        for name, noun in left_out.items()
        if name not in selected
    ]


def _grounds(by_explainer: Mapping[str, Overview]) -> list[str]:
    overviews = by_explainer.values()
    if not (claims := dict.fromkeys(map(claim_of, overviews))):
        return []
    resolution = _resolution(max(overviews, key=_typical_resolution))
    return [f"Judged as {'; and as '.join(claims)}.", *filter(None, [resolution])]


def _typical_resolution(overview: Overview) -> float:
    """An audit knows it for every row, and a check from its sample."""
    return overview.metrics.get(
        "resolution", overview.accuracy.resolution if overview.accuracy else 0
    )


def _resolution(overview: Overview) -> str:
    if (typical := _typical_resolution(overview)) <= overview.claim.tolerance:
        return ""
    coarsest = overview.metrics.get("coarsest_resolution")
    every = f", and from {percent(coarsest)} in any" if coarsest else ""
    return (
        f"The true values were estimated: errors from {percent(typical)} of the largest would show "
        f"in a typical {overview.coverage.unit[:-1]}{every}."
    )
