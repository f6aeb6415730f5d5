"""'For all cases' and its denial, as Hypothesis runs that cannot pass vacuously.

A statement is a function of drawn values. It calls `premise` and returns its conclusion as a bool.
"""

from collections import Counter

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st


class _Unmet(Exception):
    pass


def premise(condition):
    # Unlike `assume`, this lets the case be counted.
    if not condition:
        raise _Unmet


def always(statement, *, examples=50, share=0.8, **drawn):
    """The statement holds wherever its premise does, and that is at least `share` of the cases."""
    counts = _run(statement, drawn, examples, must_hold=True)
    assert counts["held"] >= share * examples, f"too few cases met the premise: {dict(counts)}"


def often_fails(statement, *, examples=20, share=0.25, **drawn):
    """At least `share` of the cases meet the premise and contradict the conclusion."""
    counts = _run(statement, drawn, examples, must_hold=False)
    assert counts["failed"] >= share * examples, f"too few cases failed: {dict(counts)}"


def _run(statement, drawn, examples, must_hold):
    counts = Counter()

    def judge(arguments):
        try:
            holds = bool(statement(**arguments))
        except _Unmet:
            counts["unmet"] += 1
            return
        counts["held" if holds else "failed"] += 1
        assert holds or not must_hold, f"{judge.__name__} is false"

    # Hypothesis seeds a test by its name and source, so this gives each statement its own cases.
    judge.__name__ = getattr(statement, "func", statement).__name__
    seeded = settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    seeded(given(st.fixed_dictionaries(drawn))(judge))()
    return counts
