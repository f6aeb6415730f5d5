"""From the rows' verdicts to a report: settle open rows, and confirm the worst ones."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain

import numpy as np

from faithprop.arrays import Ints
from faithprop.data.dataset import listed_rows
from faithprop.data.ids import Ids
from faithprop.diagnosis import FRESH_CASES
from faithprop.errors import ModelError
from faithprop.judging.accuracy import accuracy_of, metrics_of, sample_size
from faithprop.judging.comparison import HELD, SKIPPED, UNDECIDED, VIOLATED
from faithprop.judging.isolation import Crash
from faithprop.judging.outcome import STATUSES, Outcome
from faithprop.judging.property import Need, Property, evidential
from faithprop.judging.trial import Trial
from faithprop.properties.basic import FINITE
from faithprop.results.audit import by_name
from faithprop.results.counterexample import Counterexample
from faithprop.results.ledger import ERROR, MISSING, UNSCORED
from faithprop.results.report import Coverage
from faithprop.results.result import Result
from faithprop.runs.auditing.batches import Judged
from faithprop.runs.auditing.kept_rows import scattered, unsettled, worst_first
from faithprop.runs.evaluator import Evaluator
from faithprop.runs.provenance import inputs_of
from faithprop.runs.reports import AuditReport
from faithprop.search.faults import Fault
from faithprop.search.tally import Tally

_FIGURE_ROWS = 16  # each costs as much as judging three hundred right rows


class Reporting:
    """Counts come from the ledger. Rows are those of the dataset, which may be only a few."""

    def __init__(self, judged: Judged, evaluator: Evaluator, ids: Ids | None) -> None:
        self.task, self.ledger, self.evaluator = judged.task, judged.ledger, evaluator
        self.dataset, self.verdicts, self.ids = judged.dataset, judged.verdicts, ids
        self.inputs = inputs_of(evaluator.terms, judged.digests, judged.ledger.judged)

    def report(self, chosen: Sequence[Property], notes: list[str]) -> AuditReport:
        ledger, verdicts, evaluator = self.ledger, self.verdicts, self.evaluator
        results: dict[Property, Result] = {}
        figures, accuracy = {}, None
        # Every row has its verdict by now, so an interruption costs only the counterexamples.
        with suppress(KeyboardInterrupt):
            tallies = evaluator.reportable([*map(self.confirmed, range(len(self.task.props)))])
            for index, tally in enumerate(tallies):
                results[tally.prop] = self.result(index, tally)
            if not evaluator.claim.names_only:
                figures = metrics_of(self.spread_trials(_FIGURE_ROWS))
            judged = [prop for prop, result in results.items() if result.verdict != "skipped"]
            accuracy = accuracy_of(judged, self.sample())
        for index, prop in enumerate(self.task.props):
            results[prop] = results.get(prop) or self.result(index, Tally(prop))
        if errors := verdicts.error_rows:
            results[FINITE] = self.failed(results[FINITE], errors[0])
        if FINITE not in chosen and results[FINITE].verdict not in ("violated", "error"):
            del results[FINITE]
        if any(result.violated for result in results.values()):
            notes += evaluator.hints(results.values(), on_own_model=True)
        if (ranked := np.isfinite(ledger.spearman) & (ledger.status[0] >= 0)).any():
            figures["spearman"] = float(ledger.spearman.mean(dtype=np.float64, where=ranked))
        if (sampled := np.concatenate(ledger.resolutions)).size:
            figures["resolution"] = float(np.median(sampled))
            figures["coarsest_resolution"] = float(sampled.max())
        total = len(ledger.verdict) - ledger.count(UNSCORED)
        coverage = Coverage(
            self.rows_with_evidence(), total, evaluator.settings.min_coverage, "rows"
        )
        overview = evaluator.overview(coverage, self.inputs, metrics=figures, accuracy=accuracy)
        return AuditReport(
            tuple(results.values()),
            {evaluator.name: overview},
            tuple(notes),
            bool(verdicts.interrupted),
            dataset=self.dataset,
            verdicts=verdicts,
            ledger=ledger,
            ids=self.ids,
        )

    def sample(self) -> dict[Trial, float]:
        """Rows, each with the number that it stands for. Wrong ones are in it however rare."""
        ledger, props, features = self.ledger, self.task.props, self.verdicts.scores.shape[1]
        statuses = self.verdicts.row_statuses()
        statuses[list(self.verdicts.failures)] = SKIPPED
        missing = (VIOLATED, UNDECIDED) if self.evaluator.claim.open else (VIOLATED,)
        right, wrong = np.flatnonzero(statuses == HELD), np.flatnonzero(np.isin(statuses, missing))
        malformed = np.count_nonzero(ledger.status[props.index(FINITE)] == VIOLATED)
        all_right, all_wrong = ledger.count(HELD), ledger.count(*missing) - int(malformed)
        wrong_ones = sample_size(len(wrong), features, wrong=True)
        worst = wrong[:0]
        if wrong_ones > 1:
            worst = wrong[[self.verdicts.severity[:, wrong].max(axis=0).argmax()]]
        strata = (
            (worst, 1, len(worst)),
            (np.setdiff1d(wrong, worst), all_wrong - len(worst), wrong_ones - len(worst)),
            (right, all_right, sample_size(all_right, features, wrong=False)),
        )
        return {
            self.trial(row): total / size
            for rows, total, size in strata
            for row in scattered(rows, self.dataset.positions, size).tolist()
        }

    def rows_with_evidence(self) -> int:
        status, informative = self.ledger.status, evidential(self.task.props)
        held = status[[prop in informative for prop in self.task.props]] == HELD
        return int(np.count_nonzero(held.any(axis=0) | (status == VIOLATED).any(axis=0)))

    def trial(self, row: int) -> Trial:
        explainer, proofs = self.evaluator.explainer, self.evaluator.proofs
        trial = self.task.trial(self.dataset, self.verdicts, row, explainer, proofs)
        return replace(trial, dataset=self.evaluator.dataset)

    def spread_trials(self, count: int) -> Iterator[Trial]:
        """Rows with valid scores, from all over the data."""
        return map(self.trial, self.spread_rows[:count].tolist())

    @cached_property
    def spread_rows(self) -> Ints:
        valid = np.flatnonzero(self.verdicts.scored)
        return scattered(valid, self.dataset.positions, max(FRESH_CASES, _FIGURE_ROWS))

    def confirmed(self, index: int) -> Tally:
        """With the worst row that the prover does not refute. Those that it does are corrected."""
        with suppress(ModelError):
            self.settle(index)
        tally = Tally(self.task.props[index])
        for row in worst_first(self.verdicts, index).tolist():
            outcome = tally.judge(self.trial(row))
            if tally.best:
                break
            if outcome is not None and not (tally.prop.across_seeds and self.task.runner.varies):
                self.correct(index, row, outcome)
        return Tally(tally.prop, best=tally.best, malformed=tally.malformed)

    def settle(self, index: int) -> None:
        prop = self.task.props[index]
        if Need.SLOPES not in prop.needs or self.verdicts.interrupted:
            return
        for row in unsettled(self.verdicts, index).tolist():
            outcome = prop(self.trial(row))
            if outcome.unproved:
                return  # The prover cannot read this model, or has no budget left.
            self.correct(index, row, outcome)

    def correct(self, index: int, row: int, outcome: Outcome) -> None:
        rows = np.array([row])
        before = self.verdicts.of_rows(rows)
        self.verdicts.record(index, row, outcome)
        self.ledger.enter(self.verdicts.of_rows(rows), self.dataset.positions[rows], before)

    def result(self, index: int, tally: Tally) -> Result:
        verdicts, dataset, status = self.verdicts, self.dataset, self.ledger.status[index]
        counts = Counter(
            {name: int(np.count_nonzero(status == at)) for at, name in enumerate(STATUSES)}
        )
        counts["skipped"] += self.ledger.count(MISSING)
        counts["violated"] = counts["violated"] or int(tally.best is not None)
        reasons = Counter({key: n for key, n in verdicts.reasons[index].items() if counts[key[0]]})
        worst = worst_first(verdicts, index)[:4].tolist()
        others = chain(map(self.trial, worst), self.spread_trials(FRESH_CASES))
        result = self.evaluator.result(replace(tally, counts=counts, reasons=reasons), others)
        shares = self.ledger.at_fault[index] / max(counts.total() - counts["skipped"], 1)
        return replace(
            result,
            counterexample=result.counterexample and self.named(result.counterexample),
            rows=np.flatnonzero(status == VIOLATED),
            by_feature=by_name(
                self.evaluator.claim.players.names(dataset.domain.names), shares, dataset.model
            ),
            allowed_share=self.evaluator.settings.max_violations,
        )

    def named(self, example: Counterexample) -> Counterexample:
        if self.ids and example.case.origin:
            return replace(example, row_id=self.ids.listed([example.case.origin.row]))
        return example

    def failed(self, finite: Result, row: int) -> Result:
        """One result carries the errors, and the others keep their verdicts on the other rows."""
        first = self.verdicts.failures[row]
        fault = Fault(self.trial(row).case, str(first), crash=isinstance(first, Crash))
        example = self.evaluator.result(Tally(FINITE, fault=fault), ()).counterexample
        assert example is not None
        errors = self.ledger.rows_with(ERROR)
        named = f", with {self.ids.listed(errors)}" if self.ids else ""
        cost = f"This cost {listed_rows(errors)}{named}."
        cost += " The others were judged." if finite.held else ""
        example = replace(self.named(example), caveats=(cost,))
        return replace(finite, failed=True, reason=fault.message, counterexample=example)
