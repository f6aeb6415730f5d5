"""Which hypotheses are tried, and in which order: the most specific first."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice, tee

from faithprop.diagnosis import of_inputs, of_scores, of_slopes, of_tables
from faithprop.diagnosis.evidence import Evidence, Hypothesis, confirmed, foresee, gathered, the_one
from faithprop.judging.claim import Suite
from faithprop.judging.outcome import Cause
from faithprop.judging.trial import Trial

Tiers = list[list[Hypothesis]]

_LARGE_CASES = 4  # the counterexample, which may come up twice, and enough to test a cause on


def diagnose(
    counterexample: Trial, others: Iterable[Trial], suites: Sequence[Suite]
) -> Cause | None:
    """`others` are the cases that a cause has to predict, and `suites` those it may point to."""
    claim, mix_up = counterexample.claim, partial(of_scores.other_method, suites)
    if claim.top_k:
        return None
    if counterexample.dataset and not claim.suite.methods:
        foresee([counterexample, *(others := list(others))])
    # Scores that are held only to axioms may follow any method that meets them.
    methods = [claim.method] if claim.method else claim.suite.methods or [claim.suite]
    for method, more in zip(methods, tee(others, len(methods)), strict=True):
        trials = (
            replace(t, claim=replace(claim, method=method)) for t in chain([counterexample], more)
        )
        large = counterexample.case.model.large
        evidence = gathered(islice(trials, _LARGE_CASES) if large else trials)
        if not evidence or not evidence[0].off:
            continue
        # Autodiff's own answer has no parameter to fit, so one case is enough to know it.
        if claim.suite.local and (cause := confirmed(of_slopes.model_derivative, evidence)):
            return cause
        if large:
            # Other methods and inputs would cost hundreds of calls a case.
            return the_one(evidence, *_of_large_inputs(method))
        tiers = _of_slopes(mix_up) if claim.suite.local else _of_attributions(evidence[0], mix_up)
        if cause := the_one(evidence, [of_scores.all_zeros], *tiers):
            return cause
        if method.adds_up and claim.players.are_features and not counterexample.case.synthetic:
            if not evidence[0].blur.any():
                known = [each.trial for each in evidence]
                evidence = gathered(chain(known, trials), of_tables.ROWS)
            if cause := _of_tables(evidence):
                return cause
    return None


def _of_large_inputs(method: Suite) -> Tiers:
    dear = bool(method.games) or method.calls(1) > 0
    return [
        [of_scores.all_zeros],
        [] if dear else [of_scores.wrong_class, of_scores.other_output],
        [of_scores.absolute_value, of_scores.constant_factor, of_scores.axes_mixed_up],
        [of_scores.rounded],
        [of_scores.normalised],
        [of_inputs.paired_background],
        list(method.causes),
    ]


def _of_slopes(mix_up: Hypothesis) -> Tiers:
    arithmetic: Tiers = [
        [
            of_scores.wrong_class,
            of_scores.other_output,
            of_scores.absolute_value,
            of_slopes.standardised_units,
            of_scores.truncated,
        ],
        [of_slopes.log_probability, of_scores.constant_factor],
        [mix_up],
        [of_slopes.times_distance],
        [partial(of_slopes.some_contribution, mix_up)],
        [of_scores.axes_mixed_up],
        [of_scores.permuted],
        [of_scores.normalised],
    ]
    return [
        *arithmetic,
        [of_scores.rounded],
        [of_slopes.float32_input],
        [of_slopes.sampling_noise],
        [partial(of_slopes.non_local, arithmetic)],
    ]


def _of_attributions(first: Evidence, mix_up: Hypothesis) -> Tiers:
    claim, backgrounds = first.trial.claim, list[Hypothesis]()
    if claim.suite.games and claim.game == "background":
        backgrounds = [of_inputs.background_mean, of_inputs.short_background, of_inputs.other_game]
    return [
        [of_scores.wrong_class, of_scores.other_output],
        [of_scores.constant_factor],
        [of_scores.absolute_value, of_scores.permuted],
        [of_scores.rounded],
        backgrounds,
        [of_inputs.paired_background],
        [of_inputs.zero_baseline] if backgrounds else [],
        [of_scores.summed_groups, of_scores.pair_layout],
        [of_scores.normalised],
        [mix_up],
        [of_inputs.missing_values_filled],
        [of_scores.truncated],
        [of_inputs.columns_fed_in_another_order] if claim.players.are_features else [],
        list(claim.definition.causes),
    ]


def _of_tables(evidence: Sequence[Evidence]) -> Cause | None:
    if all(each.adds_up for each in evidence):
        return the_one(evidence, [of_tables.other_background], [of_tables.sampling_noise])
    exact: list[Hypothesis] = [of_tables.misaligned, of_tables.fewer_trees]
    return the_one(evidence, exact, [of_tables.other_background], [of_tables.other_model])
