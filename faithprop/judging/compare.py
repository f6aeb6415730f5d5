"""Given against expected, for a batch of rows. One case is a batch of one."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Self

import numpy as np

from faithprop.arrays import Flags, Floats, Ints
from faithprop.cases.domain import COARSE
from faithprop.cases.noise import Lines, roughness
from faithprop.errors import Unsupported
from faithprop.judging.comparison import HELD, NOT_FINITE, SKIPPED, UNDECIDED, VIOLATED
from faithprop.judging.tolerance import margins
from faithprop.judging.trial import Trial
from faithprop.truth.slopes.tolerance import CLEARANCE, FLOOR

_VISIBLE = 0.05  # a smaller change of the output makes a violation less convincing
_COARSEST = 0.5  # Of the largest value. Beyond, even two swapped scores could go unseen.
_ABSURD = 1e9  # times the output, which no other output, class or game could account for
_COMPARED_ROWS, _LOSSES = 4, 8  # The worst of thousands of roundings is many times that of a few.
_BETWEEN_STEPS = 2.0**-10  # scales; a line that shows float32's rounding, and seldom a tree's step
_STEPS = "the scores miss by less than the model's own steps, which may be rounding"
_SATURATED = "the model is saturated: nothing stands clear of rounding"


@dataclass(frozen=True, eq=False)
class Batch:
    """Rows with their scores. They share the trial's model, class, background and claim."""

    trial: Trial
    rows: Floats
    scores: Floats
    bases: Floats
    """As given with the scores, or NaN."""
    stored_to: float = 0.0
    """What each score may have lost when it was stored, if that is to be forgiven."""
    ranks: Ints | None = None
    """If the scores came as reason codes."""

    @classmethod
    def of(cls, *trials: Trial) -> Self:
        rows = np.array([each.case.x for each in trials])
        scores, bases, ranks = map(np.array, zip(*(each.answer for each in trials), strict=True))
        return cls(trials[0], rows, scores, bases, ranks=None if ranks[0] is None else ranks)

    def only(self, kept: Flags) -> Self:
        rows, scores, bases = self.rows[kept], self.scores[kept], self.bases[kept]
        ranks = None if self.ranks is None else self.ranks[kept]
        return replace(self, rows=rows, scores=scores, bases=bases, ranks=ranks)

    @cached_property
    def values(self) -> Floats:
        """The explained output."""
        case = self.trial.case
        is_the_case = len(self.rows) == 1 and np.array_equal(self.rows[0], case.x)
        return np.array([case.value]) if is_the_case else case.values(self.rows)

    @cached_property
    def largest(self) -> Floats:
        """The size of each row's largest score."""
        return np.asarray(np.abs(self.scores).max(axis=1))

    @cached_property
    def atols(self) -> Floats:
        return absolute_tolerances(self.trial, self.rows, self.values)

    @cached_property
    def doubtful(self) -> Floats:
        """The part of `atols` for sparse steps, which may be a rounded column's or trees' own."""
        case, none = self.trial.case, np.zeros(len(self.rows))
        if case.domain.output_epsilon <= COARSE or case.model.holds_trees or case.model.is_network:
            return none
        lines = Lines(case.model, case.quantity, case.domain, self.rows[:1], np.array([case.label]))
        table = lines.table(_BETWEEN_STEPS)
        if (np.diff(table) == 0).any():  # A rounded output stands still between its steps.
            return none
        worst = case.quantity.most_rounding(np.append(self.values, case.background_values)).max()
        return np.asarray(np.fmax(self.atols - 4 * (roughness(table) + COARSE * worst), 0))


@dataclass(frozen=True)
class Equation:
    """`got` should equal `expected`. A row has an entry for each score, or one for them all."""

    got: Floats
    expected: Floats
    wording: str
    """Says what went wrong, with the fields `name`, `got` and `expected`."""
    direction: Floats | None = None
    """Where given, +1 asks only for at least `expected`, −1 for at most, and 0 for nothing."""
    slack: Floats | float = 0.0
    """A miss that is forgiven, because `expected` is not known more exactly."""
    about_signs: bool = False
    """If so, the user's tolerance does not apply."""
    rests_on: Sequence[str] = ("output", "class", "game")
    """The parts of the claim that must be settled before a miss is a violation."""
    resolution: Floats | float = 0.0
    """The least error that would show in each row, as a share of its largest value."""
    doubt: str = "the true values could not be pinned down to half the largest"
    """Why a row whose resolution is coarse shows too little."""
    exact: Callable[[Floats, int], Fraction | None] | None = None
    """From a row and an entry to that of `expected` in exact arithmetic, if it can be had."""

    @property
    def per_score(self) -> bool:
        return "{name}" in self.wording


@dataclass(frozen=True)
class Compared:
    """Arrays start with an axis of rows. Sizes are in units that all features share."""

    status: Ints
    wrong: Flags
    misses: Floats
    margins: Floats
    forgiven: Floats
    """The part of `margins` that is rounding and error bars."""
    size: Floats
    severity: Floats
    reasons: dict[tuple[int, str], Flags]
    """For each status other than held and violated, and each reason for it, the rows."""


@np.errstate(invalid="ignore", over="ignore")  # log-odds can be infinite
def compare(batch: Batch, equation: Equation) -> Compared:
    trial, claim = batch.trial, batch.trial.claim
    per_score = equation.per_score
    got, expected, slack = np.atleast_2d(equation.got, equation.expected, equation.slack)
    scores, largest, shape = batch.scores, batch.largest, got.shape
    if claim.suite.per_unit:
        unit = trial.unit if per_score else 1
        got, expected, slack, scores = (each * unit for each in (got, expected, slack, scores))
        largest = np.abs(scores).max(axis=1)
    elif equation.expected is equation.got is scores and not slack.any():
        # A screen has cleared every row, so one column stands for them all.
        got = expected = slack = largest[:, None] * 0
    size = np.maximum(largest, np.abs(expected).max(axis=1))
    forgiven = (
        batch.atols[:, None] + slack + batch.stored_to * (1 if per_score else scores.shape[1])
    )
    allowed = forgiven
    if not equation.about_signs:
        own_sizes = claim.sizes if per_score and got.shape == shape else None
        allowed = forgiven + margins(claim.tolerance, size[:, None], got, own_sizes)
    difference = expected - got
    misses = np.abs(difference) if equation.direction is None else equation.direction * difference

    # NaN fails every comparison, and so would miss nothing.
    infinite = ~np.isfinite(size + batch.atols) | np.isnan(slack).any(axis=1)
    wrong = (misses > allowed) & ~infinite[:, None]
    missed = wrong.any(axis=1)
    unsettled = missed & bool(claim.open & {*equation.rests_on})
    if unsettled.any():
        unsettled &= size < _ABSURD * (1 + np.abs(batch.values) + trial.case.output_size)
    wrong[unsettled] = False
    coarse = ~infinite & ~missed & (equation.resolution > _COARSEST)
    unclear = ~infinite & ~missed & ~coarse
    unclear &= (misses > allowed - batch.doubtful[:, None]).any(axis=1)
    saturated = ~infinite & ~missed & ~coarse & ~unclear
    saturated &= size <= CLEARANCE * (batch.atols - batch.doubtful)
    reasons = {
        (SKIPPED, NOT_FINITE): infinite,
        (UNDECIDED, claim.doubt): unsettled,
        (UNDECIDED, equation.doubt): coarse,
        (UNDECIDED, _STEPS): unclear,
        (SKIPPED, _SATURATED): saturated,
    }
    status = np.select([*reasons.values(), missed], [*(key[0] for key in reasons), VIOLATED], HELD)
    quantity = trial.case.quantity
    whole = np.fmax(quantity.size(batch.values), quantity.size(trial.case.background_values).max())
    severity = np.where(wrong, misses, 0).max(axis=1) / np.fmax(size, _VISIBLE * whole)
    wrong, misses, allowed = (np.broadcast_to(each, shape) for each in (wrong, misses, allowed))
    return Compared(
        status, wrong, misses, allowed, forgiven, size, np.nan_to_num(severity), reasons
    )


def absolute_tolerance(trial: Trial, *, roughly: bool = False) -> float:
    """`roughly` lets the background's noise stand for that of a row with a smaller output."""
    case = trial.case
    return float(absolute_tolerances(trial, case.x[None], np.array([case.value]), roughly)[0])


@np.errstate(invalid="ignore")
def absolute_tolerances(
    trial: Trial, rows: Floats, values: Floats, roughly: bool = False
) -> Floats:
    """What rounding in the scores or in the model may cost a right attribution, for each row."""
    case, domain, quantity = trial.case, trial.case.domain, trial.case.quantity
    others, epsilon = case.background_values, np.full(len(rows), domain.output_epsilon)
    if case.model.holds_trees:
        epsilon = np.minimum(epsilon, COARSE)
    terms = np.maximum(quantity.size(values), quantity.size(others).max())
    blurred = domain.coarse or (domain.single_precision and terms.min() < 1)
    if blurred and not (domain.piecewise_constant or case.model.large):
        # The domain's epsilon is a worst case, which near 0 or 1 is far more than shows here.
        points, at = np.vstack([rows, case.background]), np.append(values, others)
        probed = [int(at.argmax())] if roughly else [0, int(at.argmax())]
        near, labels = points[probed], np.full(len(probed), case.label)
        _, noise = trial.references.remembered(
            ("noise", case.model, case.output, case.label, near.tobytes()),
            lambda: domain.values_and_noise(case.model, near, labels, quantity),
        )
        measured = (noise / quantity.most_rounding(at[probed])).max() / 2
        epsilon = np.minimum(epsilon, np.maximum(measured, domain.input_epsilon * terms))
    # A probability so near 1 that its log-odds could be off by more would have rounded to 1.
    own = np.minimum(2 * epsilon * quantity.most_rounding(values), quantity.scale)
    theirs = np.minimum(2 * epsilon.max() * quantity.most_rounding(others), quantity.scale).mean()
    atols = FLOOR * (terms + np.maximum(np.abs(values), np.abs(others).max())) + own + theirs
    if case.model.is_network:
        # Scores come from the user's own precision, which a deep network loses much of.
        points = np.vstack([case.x, case.background[:_COMPARED_ROWS]])
        lost = quantity.values(case.model.original, points, case.label) - case.values(points)
        atols += _LOSSES * np.nan_to_num(np.abs(lost), posinf=0).max()
    if domain.piecewise_constant and not case.generated:
        # A sum of trees gathers more rounding than its steps show.
        with suppress(Unsupported):
            atols += trial.references.trees(case).rounding
    return np.asarray(atols)
