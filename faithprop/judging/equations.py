"""From an equation to one case's outcome. A method that samples is judged by its mean."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from faithprop.arrays import Floats
from faithprop.judging.compare import Batch, Compared, Equation, compare
from faithprop.judging.comparison import HELD
from faithprop.judging.outcome import STATUSES, Outcome
from faithprop.judging.trial import Trial

Statement = Callable[[Batch], Equation]
"""It raises `Unsupported` where its premise is not met."""

_FEWEST_SEEDS, _ENOUGH_SEEDS, _MOST_SEEDS = 4, 20, 60  # for a deviation, a sure one, and patience
_STEADY_SEEDS = 12  # A method that tosses one coin repeats itself so often once in 2,048 times.
_PLAUSIBLE, _IMPLAUSIBLE = 3, 7  # standard errors of the mean over seeds
_GLARING = 3  # deviations of a single run


@dataclass(frozen=True)
class ByEquation:
    """The judge for a function that states an equation about one case."""

    state: Callable[[Trial], Equation]

    def __call__(self, trial: Trial) -> Outcome:
        equation, batch = self.state(trial), Batch.of(trial)
        compared = compare(batch, equation)
        if not (compared.misses > compared.margins).any() or not trial.explainer.varies:
            return _outcome(batch, equation, compared)

        equation, deviation, seeds = self._over_seeds(batch, equation)
        error = deviation / np.sqrt(seeds)

        def forgiving(noise: Floats) -> Compared:
            return compare(batch, replace(equation, slack=equation.slack + noise))

        compared = forgiving(np.minimum(_IMPLAUSIBLE * error, _GLARING * deviation))
        scatter = _scatter(batch, deviation)
        if compared.status[0] == HELD and (
            forgiving(_PLAUSIBLE * error).status[0] != HELD or _GLARING * scatter > compared.size[0]
        ):
            return Outcome.undecided("the scores vary too much from seed to seed")
        if scatter > batch.atols[0]:
            wording = f"{equation.wording} (the mean of {seeds} seeds)"
            equation = replace(equation, wording=wording, exact=None)
        return _outcome(batch, equation, compared)

    def _over_seeds(self, batch: Batch, first: Equation) -> tuple[Equation, Floats, int]:
        """The means of both sides, and their gap's deviation, over as many seeds as it takes."""
        runs, thorough = [first], batch.trial.thorough
        while True:
            runs.append(self.state(batch.trial.reseeded(seeds := len(runs))))
            got, expected = np.mean([(each.got, each.expected) for each in runs], axis=0)
            deviation = np.std([each.got - each.expected for each in runs], axis=0, ddof=1)
            mean, seeds = replace(first, got=got, expected=expected), seeds + 1
            plausible, glaring = (
                compare(batch, replace(mean, slack=mean.slack + deviations * deviation))
                for deviations in (_PLAUSIBLE / np.sqrt(seeds), _GLARING)
            )
            steady = _scatter(batch, deviation) <= batch.atols[0]
            if (
                seeds == _MOST_SEEDS
                or (steady and (not thorough or seeds >= _STEADY_SEEDS))
                or (seeds >= _FEWEST_SEEDS and (plausible.misses <= plausible.margins).all())
                or (
                    seeds >= (_ENOUGH_SEEDS if thorough else _FEWEST_SEEDS)
                    and (glaring.misses > glaring.margins).any()
                )
            ):
                return mean, deviation, seeds


def _scatter(batch: Batch, deviation: Floats) -> float:
    return float((deviation * batch.trial.unit).max())


def _outcome(batch: Batch, equation: Equation, compared: Compared) -> Outcome:
    for (status, reason), rows in compared.reasons.items():
        if rows[0]:
            return Outcome(STATUSES[status], reason)
    wrong = np.flatnonzero(compared.wrong[0])
    if not len(wrong):
        return Outcome.held()
    wrong = wrong[np.argsort(-compared.misses[0, wrong], kind="stable")]
    trial, worst = batch.trial, int(wrong[0])
    # Adding zero drops the sign of a negative zero.
    got, expected = (np.ravel(side)[worst] + 0.0 for side in (equation.got, equation.expected))
    reason = equation.wording.format(name=trial.names[worst], got=got, expected=expected)
    features = wrong if equation.per_score else ()
    outcome = Outcome.violated(reason, *features, severity=compared.severity[0])
    exact = equation.exact(trial.case.x, worst) if equation.exact and trial.thorough else None
    if exact is not None and abs(Fraction(got) - exact) > compared.margins[0, worst]:
        return replace(outcome, evidence="proved")
    return outcome
