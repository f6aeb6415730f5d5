import pytest

import faithprop as fp
from faithprop.errors import UsageError

SUITE = """
import faithprop as fp

def doubled(q):
    return 2 * fp.explainers.gradient(q)

def broken(q):
    raise RuntimeError("no")

@fp.parametrize(
    {{"good": "gradient", "doubled": doubled, "broken": broken}},
    properties=["qualitative", "quantitative"],
    examples=5,
    known_failures={known},
)
def test_explainers(check):
    check()

def test_plain():
    report = fp.assert_faithful(fp.explainers.gradient, properties=["quantitative"], examples=3)
    print("ran with", report.seed, report["quantitative"].held)
"""


def run(pytester, known, *arguments):
    pytester.makepyfile(SUITE.format(known=known))
    # Rewriting would compile all of Hypothesis anew, since that is a plugin too.
    return pytester.runpytest_subprocess("--assert=plain", *arguments)


def test_known_failures_excuse_violations_only_and_the_summary_survives_xdist(pytester):
    known = dict.fromkeys(
        ["doubled-quantitative", "good-qualitative", "broken-qualitative"], "a reason"
    )
    result = run(pytester, known, "-n", "2", "-rxf")
    result.assert_outcomes(passed=3, xfailed=1, failed=3)
    result.stdout.fnmatch_lines(
        [
            "*= faithprop =*",
            "as expected, doubled violates quantitative (constant-factor): P(class *) = *slope*",
            "good held: qualitative, quantitative",
            "XFAIL*doubled-quantitative* - a reason",
        ]
    )
    assert result.stdout.str().count("doubled violate") == 1


def test_verbose_gives_an_expected_failure_in_full(pytester):
    result = run(pytester, {"doubled-quantitative": "a reason"}, "-v", "-k", "doubled-quantitative")
    result.stdout.fnmatch_lines(["doubled violates quantitative*proved", "*cause*constant-factor*"])


def test_ids_select_and_options_override(pytester):
    options = "--faithprop-seed", "9", "--faithprop-examples", "4"
    result = run(pytester, {}, "-k", "good-quantitative or test_plain", "-s", *options)
    result.assert_outcomes(passed=2, deselected=5)
    result.stdout.fnmatch_lines(["*ran with 9 4"])


def test_idle_the_plugin_imports_nothing_heavy_and_prints_nothing(pytester):
    pytester.makepyfile("""
        import sys
        def test_idle():
            assert "faithprop.pytest_plugin" in sys.modules
            assert not {"jax", "numpy", "faithprop.runs.checking"} & set(sys.modules)
    """)
    result = pytester.runpytest_subprocess("-p", "no:jaxtyping")
    result.assert_outcomes(passed=1)
    result.stdout.no_fnmatch_line("*= faithprop =*")


def test_a_misspelt_known_failure_is_refused():
    with pytest.raises(UsageError, match="Did you mean 'lime-ranking'"):
        fp.parametrize(["lime"], known_failures={"lime-rankin": "typo"})


def test_malformed_scores_fail_a_test_of_any_property(monkeypatch):
    monkeypatch.setattr("faithprop.hooks.listeners", [])

    def nan_for_class_0(q):
        return fp.explainers.gradient(q) * (1 if q.label else float("nan"))

    mark = fp.parametrize(nan_for_class_0, properties=["ranking"], examples=20, shrink_budget=0)
    (parameter,) = mark.args[1]
    with pytest.raises(pytest.fail.Exception, match="not finite"):
        parameter.values[0]()
