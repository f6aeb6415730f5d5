"""A suite whose definition is a function of the user's own."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from faithprop import strategies
from faithprop.arrays import Floats
from faithprop.cases.query import Explainer
from faithprop.errors import FaithpropError, ModelError, Unsupported, UsageError
from faithprop.explainers.shap_objects import ShapObject, is_shap_explainer
from faithprop.judging.claim import Suite
from faithprop.judging.property import Property
from faithprop.judging.runner import Runner
from faithprop.judging.trial import Trial
from faithprop.truth.references import RowByRow

_ENUMERABLE = 12


class _ByExplainer(RowByRow):
    def __init__(self, definition: Explainer, trial: Trial) -> None:
        super().__init__(trial.case, trial.claim.players)
        self._runner = Runner(definition, claim=replace(trial.claim, top_k=None))
        self._domain = trial.dataset.domain if trial.dataset else trial.case.domain

    def of_row(self, x: Floats, tolerance: float) -> tuple[Floats, Floats]:
        try:
            values = self._runner.explain_afresh(replace(self.case, x=x, domain=self._domain))
        except Unsupported:
            raise
        except FaithpropError as error:
            message = str(error).replace("the explainer", "it", 1)
            raise ModelError(f"the reference gave no scores: {message}") from error.__cause__
        return values, np.zeros_like(values)


def like_suite(name: str, definition: Explainer, like: Suite, axioms: Sequence[Property]) -> Suite:
    if not callable(definition):
        raise UsageError(f"a definition is an explainer, not a {type(definition).__name__}")
    definition = ShapObject(definition) if is_shap_explainer(definition) else definition
    reference, noun = partial(_ByExplainer, definition), f"{name} score"
    slopes = like.cases is strategies.cases
    return Suite(
        name,
        noun,
        reference,
        # A method's axioms follow from its own definition. A user's were asked for as such.
        [*like.axioms, *axioms] if like.seeded else axioms,
        per_unit=like.per_unit,
        # A plain definition may enumerate coalitions, which the widest cases put out of reach.
        cases=partial(like.cases, max_features=_ENUMERABLE) if slopes else like.cases,
        pairs=like.pairs,
        seeded=True,
        calls=lambda _: 0,
    )
