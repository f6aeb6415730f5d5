"""Judging an equation between scores, allowing for rounding and for a sampler's own noise."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from faithprop.arrays import Floats
from faithprop.errors import Unsupported
from faithprop.judging.comparison import NOT_FINITE
from faithprop.judging.outcome import Outcome
from faithprop.judging.trial import Trial
from faithprop.truth.slopes.tolerance import CLEARANCE, FLOOR

_FEWEST_SEEDS, _ENOUGH_SEEDS, _MOST_SEEDS = 4, 20, 60  # for a deviation, a sure one, and patience
_STEADY_SEEDS = 12  # A method that tosses one coin repeats itself so often once in 2,048 times.
_PLAUSIBLE, _IMPLAUSIBLE = 3, 7  # standard errors of the mean over seeds
_GLARING = 3  # deviations of a single run
VISIBLE = 0.05  # a smaller change of the output makes a violation less convincing
SATURATED = "the model is saturated: nothing stands clear of rounding"


@dataclass(frozen=True)
class Equation:
    """`got` should equal `expected`. Both have an entry for each feature, or one for the case."""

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
    doubt: str = ""
    """Why meeting the claim would show too little."""
    exact: Callable[[int], Fraction | None] | None = None
    """An entry of `expected` in exact arithmetic, if it can be had."""

    def __post_init__(self) -> None:
        # NaN fails every comparison, and so would miss nothing.
        if not (np.isfinite(self.expected).all() and not np.isnan(self.slack).any()):
            raise Unsupported(NOT_FINITE)

    def misses(self, got: Floats, expected: Floats) -> Floats:
        if self.direction is None:
            return np.abs(got - expected)
        return self.direction * (expected - got)


@dataclass(frozen=True)
class ByEquation:
    """The judge for a function that states a claim, or raises `Unsupported` without its premise."""

    state: Callable[[Trial], Equation]

    def __call__(self, trial: Trial) -> Outcome:
        equation = self.state(trial)
        size = max(np.abs(trial.scores).max(), np.abs(equation.expected).max())
        atol = absolute_tolerance(trial)
        if not np.isfinite(atol):
            return Outcome.skipped(NOT_FINITE)
        relative = 0 if equation.about_signs else trial.claim.tolerance
        margin = atol + equation.slack + relative * size
        met = Outcome.held() if size > CLEARANCE * atol else Outcome.skipped(SATURATED)
        met = Outcome.undecided(equation.doubt) if equation.doubt else met
        if not (equation.misses(equation.got, equation.expected) > margin).any():
            return met

        got, expected, deviation, seeds = self._over_seeds(trial, equation, margin, atol)
        misses = equation.misses(got, expected)
        excess, error = misses - margin, deviation / np.sqrt(seeds)
        wrong = np.flatnonzero(excess > np.minimum(_IMPLAUSIBLE * error, _GLARING * deviation))
        if not len(wrong):
            blurred = (excess > _PLAUSIBLE * error).any() or _GLARING * deviation.max() > size
            return (
                Outcome.undecided("the scores vary too much from seed to seed") if blurred else met
            )
        wrong = wrong[np.argsort(-misses[wrong], kind="stable")]
        worst, per_feature = wrong[0], "{name}" in equation.wording
        name = trial.case.domain.names[worst]
        reason = equation.wording.format(name=name, got=got[worst], expected=expected[worst])
        if deviation[worst] > atol:
            reason += f" (the mean of {seeds} seeds)"
        severity = misses[worst] / max(size, VISIBLE * trial.case.output_size)
        outcome = Outcome.violated(reason, *(wrong if per_feature else ()), severity=severity)
        provable = trial.thorough and not deviation.any()
        exact = equation.exact(int(worst)) if equation.exact and provable else None
        if exact is not None and abs(Fraction(got[worst]) - exact) > atol + relative * size:
            return replace(outcome, evidence="proved")
        return outcome

    def _over_seeds(
        self, trial: Trial, first: Equation, margin: Floats | float, atol: float
    ) -> tuple[Floats, Floats, Floats, int]:
        """The means of both sides, and their gap's deviation, over as many seeds as it takes."""
        equations = [first]
        got, expected, deviation = first.got, first.expected, np.zeros_like(first.got)
        while len(equations) < _MOST_SEEDS and trial.explainer.varies:
            equations.append(self.state(trial.reseeded(len(equations))))
            got, expected = np.mean([(each.got, each.expected) for each in equations], axis=0)
            deviation = np.std([each.got - each.expected for each in equations], axis=0, ddof=1)
            excess, seeds = first.misses(got, expected) - margin, len(equations)
            steady = deviation.max() <= atol and (not trial.thorough or seeds >= _STEADY_SEEDS)
            plausible = (excess <= _PLAUSIBLE * deviation / np.sqrt(seeds)).all()
            enough = seeds >= (_ENOUGH_SEEDS if trial.thorough else _FEWEST_SEEDS)
            glaring = enough and (excess > _GLARING * deviation).any()
            if steady or glaring or (plausible and seeds >= _FEWEST_SEEDS):
                break
        return got, expected, deviation, len(equations)


@np.errstate(invalid="ignore")  # log-odds can be infinite
def absolute_tolerances(trial: Trial, values: Floats) -> Floats:
    """For many inputs with these outputs, whichever of them the trial is on."""
    case = trial.case
    beyond = np.fmax(np.abs(values) - np.abs(case.background_values).max(), 0)
    return np.asarray(absolute_tolerance(trial.on(case.at(case.background[0]))) + FLOOR * beyond)


def absolute_tolerance(trial: Trial) -> float:
    """What rounding in the scores or in the model may cost a correct contribution."""
    case, domain = trial.case, trial.case.domain
    rows = np.vstack([case.x, case.background])
    values, terms = np.append(case.value, case.background_values), case.output_size
    epsilon, gains = domain.output_epsilon, case.quantity.most_rounding(values)
    if not domain.piecewise_constant and (domain.coarse or (domain.single_precision and terms < 1)):
        # The domain's epsilon is a worst case, which near 0 or 1 is far more than shows here.
        probed = [0, int(values.argmax())]
        labels = np.full(len(probed), case.label)
        noise = domain.values_and_noise(case.model, rows[probed], labels, case.quantity)[1]
        epsilon = min(epsilon, max((noise / gains[probed]).max() / 2, domain.input_epsilon * terms))
    # A probability so near 1 that its log-odds could be off by more would have rounded to 1.
    errors = np.minimum(2 * epsilon * gains, case.quantity.scale)
    own = 0.0
    if domain.piecewise_constant and not case.generated:
        # A sum of trees gathers more rounding than its steps show.
        with suppress(Unsupported):
            own = trial.divisions.rounding(case)
    return float(FLOOR * (terms + np.abs(values).max()) + errors[0] + errors[1:].mean() + own)
