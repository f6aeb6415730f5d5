"""A process draws each round of generated cases once, and no run can tell."""

from functools import partial

import pytest
from hypothesis import strategies as st

import faithprop as fp
from faithprop.models import Network
from faithprop.search import engine


def queries(dtype=float, **options):
    seen = []

    def explainer(q):
        seen.append(q)
        return (q.x / 3).astype(dtype)

    fp.check(explainer, properties=["finite"], examples=12, **options)
    return seen


def contents(seen):
    return [(repr(q.model), q.x.tolist(), q.background.tolist(), q.label, q.output) for q in seen]


def test_a_second_check_draws_nothing_and_shares_no_model_with_the_first(monkeypatch):
    monkeypatch.setattr(engine, "_KEPT", {})
    first = queries()
    monkeypatch.setattr(engine, "_run", None)
    second = queries()
    assert contents(first) == contents(second)
    assert not {id(q.model) for q in first} & {id(q.model) for q in second}
    assert not any(q.model.scale.flags.writeable for q in second)


@pytest.mark.parametrize(
    "options",
    [
        {"seed": 1},
        {"label": 0},
        {"output": "logit"},
        {"dtype": "float32"},
        {"background": 1},
        {"groups": [0, 0, 1]},
    ],
    ids=str,
)
def test_an_earlier_check_with_other_options_changes_no_case(options, monkeypatch):
    monkeypatch.setattr(engine, "_KEPT", {})
    alone = contents(queries(suite="occlusion", **options))
    engine._KEPT.clear()
    assert contents(queries(suite="occlusion")) != alone
    assert contents(queries(suite="occlusion", **options)) == alone


def test_own_strategies_that_print_alike_share_no_cases():
    def weights_drawn(weight):
        seen = set()
        models = st.just(1).map(lambda _: Network.linear([weight, 1]))
        own = fp.Property(
            "own",
            lambda trial: seen.add(trial.case.model.weights[0][0, 0]),
            cases=partial(fp.strategies.cases, models),
        )
        fp.check(lambda q: q.x / 3, properties=[own], examples=3)
        return seen

    assert [weights_drawn(1), weights_drawn(2)] == [{1}, {2}]


def test_only_so_many_rounds_are_kept(monkeypatch):
    monkeypatch.setattr(engine, "_KEPT", {})
    monkeypatch.setattr(engine, "_KEPT_ROUNDS", 1)
    queries()
    assert len(engine._KEPT) == 1
