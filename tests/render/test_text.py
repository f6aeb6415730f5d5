"""The terminal's report: the verdict first, counts that add up, and each fault once."""

from collections import Counter
from dataclasses import replace

import faithprop as fp
from faithprop.explainers import gradient
from faithprop.judging.outcome import Cause
from faithprop.results.report import Coverage
from tests.helpers import words
from tests.render.test_page import example, report_of


def test_a_failure_leads_with_its_one_counterexample_and_says_why_it_stopped():
    properties = ["qualitative", "quantitative"]
    report = fp.check(lambda q: -gradient(q), name="mine", properties=properties, examples=30)
    text = words(report)
    assert text.startswith("FAIL: mine violates qualitative")
    assert text.count("mine violates") == 1
    assert text.index("also violates quantitative") < text.index("sparsity")
    assert f"{report['qualitative'].counts.total()} of 30 cases: " in text
    assert "The search stopped early" in text


def test_a_pass_leads_with_its_verdict():
    assert str(fp.check(gradient, properties="quantitative", examples=2)).startswith("PASS\n")


def test_counterexamples_are_merged_by_cause_or_by_case():
    def told(*examples):
        first, second = map(report_of, examples, ("qualitative", "quantitative"))
        return str(replace(first, results=first.results + second.results)).count("mine violates")

    one, other = example(), example(x=(1, 0))
    unsigned, doubled = Cause("absolute-value", ""), Cause("constant-factor", "")
    assert (told(one, one), told(one, other)) == (1, 2)
    assert told(replace(one, diagnosis=unsigned), replace(other, diagnosis=unsigned)) == 1
    assert told(replace(one, diagnosis=unsigned), replace(other, diagnosis=doubled)) == 2


def test_errors_are_not_counted_as_violations():
    report = report_of(example(), "finite", failed=True)
    report = replace(report, results=(replace(report.results[0], counts=Counter(violated=13)),))
    assert "finite error in 13 cases" in words(report)


def test_an_interrupted_run_names_its_unit():
    report = replace(report_of(None), partial=True)
    rows = replace(report.overviews["mine"], coverage=Coverage(4, 9, 0.8, "rows"))
    assert "only the cases that were finished" in str(report)
    assert "only the rows that were finished" in str(replace(report, overviews={"mine": rows}))
