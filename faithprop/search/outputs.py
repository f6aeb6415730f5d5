"""Asking a drawn case about the run's output."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from faithprop.cases import Case
from faithprop.cases.quantities import QUANTITIES
from faithprop.errors import Unsupported
from faithprop.judging.claim import Claim
from faithprop.strategies import Example


def explaining(claim: Claim, case: Case) -> Case | None:
    """The case on the first of the claim's outputs that its model has, if any."""
    if claim.output == "probability" and not case.recipe:
        return case
    for output in (claim.output, *claim.other_outputs):
        with suppress(Unsupported):
            asked = _with_output(case, output)
            asked.values(asked.x[None])
            return case if claim.other_outputs and _same_values(asked, case) else asked
    return None


def _with_output(case: Case, output: str) -> Case:
    suits = QUANTITIES[output].of_classifiers in (None, case.quantity.classes)
    if not suits and (case.recipe or not case.quantity.classes):
        raise Unsupported(f"the model has no {output}")
    if case.recipe:
        return replace(Example.of(case), output=output).case
    if case.generated and not suits:
        return Case(case.generated.regressor(), case.x, 0, case.background, case.seed, output)
    return replace(case, output=output)


def _same_values(one: Case, other: Case) -> bool:
    """Most regressors' margin is their prediction, which is the plainer name."""
    rows = np.vstack([one.x, one.background])
    return not one.quantity.classes and np.array_equal(one.values(rows), other.values(rows))
