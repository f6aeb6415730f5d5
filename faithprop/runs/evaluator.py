"""The one path from trials to a result, which check, audit, replay and gate all take."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

from faithprop.cases import Case
from faithprop.cases.query import Query
from faithprop.diagnosis.causes import diagnose
from faithprop.errors import FaithpropError, Unsupported
from faithprop.judging.agreement import equality
from faithprop.judging.compare import Batch
from faithprop.judging.outcome import FAINT
from faithprop.judging.property import Need, Property
from faithprop.judging.trial import Trial
from faithprop.memory import Memory
from faithprop.properties.axioms import COMPLETENESS
from faithprop.properties.basic import FINITE
from faithprop.results.counterexample import Counterexample
from faithprop.results.report import Coverage, Input, Overview
from faithprop.results.result import Result
from faithprop.runs.terms import Terms
from faithprop.search import triggers
from faithprop.search.findings import Finding
from faithprop.search.layers import layers_at_fault
from faithprop.search.tally import Tally
from faithprop.suites import SUITES
from faithprop.suites.slope import SLOPE
from faithprop.truth.slopes.proofs import Proofs
from faithprop.truth.slopes.witness import find_witness

_FELLOW_VIOLATIONS = 5
"""So many go first into a diagnosis, since fresh cases may seldom show a rare bug."""


class Evaluator:
    """One explainer, held to one claim."""

    def __init__(self, name: str, terms: Terms) -> None:
        self.name, self.terms, self.settings = name, terms, terms.settings
        self.explainer, self.claim, self.dataset = terms.runner, terms.claim, terms.dataset
        self.proofs = Proofs()
        self._witnesses, self._causes = Memory(), Memory()

    def trial(self, case: Case) -> Trial:
        references = self.terms.references
        return Trial(case, self.explainer, self.claim, self.proofs, references, self.dataset)

    def overview(self, coverage: Coverage, inputs: Mapping[str, Input], **figures: Any) -> Overview:
        words, seed, include = self.terms.in_words, self.settings.seed, self.settings.include_data
        return Overview(self.claim, words, seed, coverage, inputs, include_data=include, **figures)

    def reportable(self, tallies: Sequence[Tally]) -> list[Tally]:
        """The tallies, with malformed scores as a violation of `finite` wherever they turned up.

        The other properties skip such scores, so `finite` joins them even if nobody asked for it.
        """
        malformed = [tally.malformed for tally in tallies if tally.malformed]
        finite = next((tally for tally in tallies if tally.prop == FINITE), Tally(FINITE))
        if malformed and not finite.best:
            finite.judge(self.trial(malformed[0]))
        return [*tallies, finite] if finite.best and finite not in tallies else list(tallies)

    def result(self, tally: Tally, fresh: Iterable[Trial]) -> Result:
        """`fresh` are further trials, on which a diagnosis has to hold as well."""
        prop, counts = tally.prop, tally.counts
        if fault := tally.fault:
            example = Counterexample(
                fault.case,
                fault.message,
                private=self._private(fault.case),
                forms=self._forms(fault.case),
                triggers=triggers.of_error(prop, self.trial(fault.case)) if fault.kind else (),
                traceback=fault.traceback,
                crash=fault.crash,
            )
            return Result(self.name, prop, counts, fault.message, True, example)
        others = chain(tally.violating[:_FELLOW_VIOLATIONS], fresh)
        found = self._counterexample(prop, tally.best, others) if tally.best else None
        if tally.reasons["undecided", self.claim.doubt]:
            return Result(
                self.name, prop, counts, self.claim.doubt, counterexample=found, unsettled=True
            )
        return Result(self.name, prop, counts, tally.reason, counterexample=found)

    def _counterexample(
        self, prop: Property, finding: Finding, others: Iterable[Trial]
    ) -> Counterexample:
        trial, outcome, case = finding.trial, finding.outcome, finding.trial.case
        scores = slopes = shares = witness = cause = None
        # The verdict stands without these, so it must outlive a model that fails on the way.
        with suppress(FaithpropError):
            scores = trial.scores
            if Need.SLOPES in prop.needs or self.claim.suite is SLOPE:
                slopes = None if case.domain.piecewise_constant else trial.slopes
            if prop.about == "attributions":
                equation = (prop.statement or equality)(Batch.of(trial))
                shares = equation.expected[0]
            if self.claim.names_only:
                scores = None
            if prop.about == "signs":
                feature = outcome.features[0]
                score = float(trial.scores[feature])
                witness = self._witnesses(
                    (case.key, feature, score),
                    lambda: find_witness(case, feature, score, trial.proofs),
                )
        with suppress(FaithpropError):
            if prop.faithfulness:
                cause = self._causes(case.key, lambda: diagnose(trial, others, [*SUITES.values()]))
        caveats = {
            f"Not proved: {outcome.unproved}.": outcome.unproved,
            "This violation is faint, and no clearer one was found.": outcome.severity < FAINT,
            "This violation depends on the explainer's seed, and no steady one was found.": (
                not finding.steady
            ),
            "Shrinking was cut short, so a simpler case may exist.": finding.cut_short,
        }
        return Counterexample(
            case,
            outcome.reason,
            outcome.features,
            scores,
            slopes,
            outcome.evidence,
            witness,
            tuple(caveat for caveat, applies in caveats.items() if applies),
            shares=shares,
            players=self.claim.players,
            severity=outcome.severity,
            layers=layers_at_fault(prop, trial) if prop.faithfulness else [],
            tokens=self._tokens(case),
            diagnosis=cause,
            game=self.claim.known_game if self.claim.suite.games else "background",
            private=self._private(case),
            forms=self._forms(case),
            # Any change may mend by chance what depends on the seed.
            triggers=triggers.of_violation(prop, trial) if finding.steady else (),
        )

    def hints(self, results: Iterable[Result], *, on_own_model: bool) -> list[str]:
        """The likeliest reasons to fail, going by what the explainer read from its queries."""
        read = self.explainer.read
        if read and not on_own_model and "model" not in read:
            return [
                f"{self.name} never read the model from its Query. If it is bound to a model of "
                "its own, check it against that one with model= and data= (--model, --data)."
            ]
        adds_up = any(each.prop == COMPLETENESS and each.held > each.violated for each in results)
        if (
            read
            and not adds_up
            and self.claim.known_game == "background"
            and self.claim.background is None
            and "background" not in read
        ):
            return [
                f"{self.name} never read q.background, against which contributions are judged. If "
                "it has a background of its own, pass the same rows as background= (--background)."
            ]
        return []

    def _forms(self, case: Case) -> tuple[tuple[str, str], ...]:
        """A formula alone would mislead about what an explainer that reads layers was given."""
        forms, read = [], self.explainer.read if case.generated else ()
        with suppress(Unsupported):
            if "estimator" in read:
                forms.append(("estimator", type(case.model.estimator).__name__))
        for form in ("torch_module", "torch_logits"):
            with suppress(Unsupported):
                if form in read:
                    from faithprop.models.exports.torch_module import outline

                    forms.append((form, outline(getattr(Query.of(case), form))))
        return tuple(forms)

    def _tokens(self, case: Case) -> tuple[str, ...]:
        """As the tokenizer spells them, or else as their ids."""
        if (ids := case.model.token_ids) is None:
            return ()
        if self.dataset and self.dataset.tokens and case.origin and ids.ndim == 1:
            return tuple(self.dataset.tokens(case.origin.row))
        return tuple(f"#{each}" for each in ids.ravel())

    def _private(self, case: Case) -> bool:
        return not (self.settings.include_data or (case.synthetic and case.origin is None))
