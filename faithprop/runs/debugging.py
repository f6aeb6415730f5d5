"""The calls behind a verdict: to write them out as a program, or to stop in the one at fault."""

import pdb
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from faithprop.cases import Case
from faithprop.cases.query import Explainer, Query
from faithprop.errors import FaithpropError, UsageError
from faithprop.judging.agreement import equality
from faithprop.judging.answers import Answer
from faithprop.judging.claim import Claim
from faithprop.judging.compare import Batch, compare
from faithprop.judging.property import Property
from faithprop.judging.runner import Runner
from faithprop.judging.trial import Trial
from faithprop.properties.basic import BATCH_INVARIANCE, REPEATABLE, STATELESS
from faithprop.render.scripts import Call, program
from faithprop.render.scripts.explainers import USE_PYTEST, spelt_out
from faithprop.storage.targets import Target

_CLEARLY_WORSE = 2  # times the first call's error; a sampler's own scatter stays below that


class _Recorder(Runner):
    """Keeps every call that really reached the explainer."""

    def __init__(self, explainer: Explainer, claim: Claim) -> None:
        super().__init__(explainer, claim=claim)
        self.calls: list[tuple[Case, int, Any]] = []
        """Each case and attempt, with the answer or the error."""

    def answer_afresh(self, case: Case, attempt: int = 0) -> Answer | FaithpropError:
        answer = super().answer_afresh(case, attempt)
        self.calls.append((case, attempt, answer))
        return answer


class Debugger:
    """One property judged once on one case, with the calls that this took."""

    def __init__(self, explainer: Explainer, prop: Property, case: Case, claim: Claim) -> None:
        self.explainer, self.prop, self.case, self.claim = explainer, prop, case, claim
        recorder = _Recorder(explainer, claim)
        self.trial = self.prop.prepared(Trial(self.case, recorder, self.claim))
        self.calls = recorder.calls
        with suppress(FaithpropError):
            recorder.explain(self.trial.case)
            self.prop(self.trial)

    @property
    def at_fault(self) -> tuple[Case, int, Any]:
        """The call that gave no scores, or else the one that is farthest from the truth."""
        for call in self.calls:
            if isinstance(call[2], FaithpropError):
                return call
        first, *others = (self._error(case, answer) for case, _, answer in self.calls)
        return self.calls[int(np.argmax([_CLEARLY_WORSE * first, *others]))]

    def _error(self, case: Case, answer: Answer) -> float:
        with suppress(FaithpropError):
            batch = Batch(
                self.trial.on(case), case.x[None], answer.scores[None], np.full(1, np.nan)
            )
            compared = compare(batch, equality(batch))
            return float(np.nan_to_num(compared.misses - compared.forgiven).max(initial=0))
        return 0.0

    def debug(self) -> None:
        """Stop where the exception was raised, or else at the first line of the call at fault."""
        case, attempt, answer = self.at_fault
        debugger = pdb.Pdb()
        if isinstance(answer, FaithpropError) and answer.__cause__:
            debugger.reset()
            debugger.interaction(None, answer.__cause__.__traceback__)
            return
        with suppress(FaithpropError):
            stopping = Runner(lambda query: debugger.runcall(self.explainer, query))
            stopping.explain_afresh(case, attempt)

    def script(self, target: Target, root: Path) -> str:
        if not self.case.synthetic or self.case.origin:
            raise UsageError(
                f"the case is on your own model, which no script can hold. {USE_PYTEST}"
            )
        if self.prop == STATELESS:
            raise UsageError(f"`stateless` takes dozens of calls to show. {USE_PYTEST}")
        if self.prop == BATCH_INVARIANCE:
            raise UsageError(f"`batch-invariance` takes a call with several rows. {USE_PYTEST}")
        case, _, answer = self.at_fault
        # Calls under other seeds only weigh the evidence, unless one of them is what went wrong.
        cases = [each for each, _, _ in self.calls if each.seed == case.seed]
        cases = [case] if isinstance(answer, FaithpropError) or not cases else cases
        cases = cases * 2 if self.prop == REPEATABLE and len(cases) == 1 else cases
        calls = [self._watched(each, target) for each in cases]
        return program(replace(self.trial, case=cases[0]), self.prop, calls, target, root)

    def _watched(self, case: Case, target: Target) -> Call:
        """Asked again with a stand-in for the query, which shows what a script has to supply."""
        read: set[str] = set()
        answers: list[Any] = []

        def asking(query: Query) -> Any:
            given: Any = query if spelt_out(target, case) else _Watched(query, read.add)
            answers.append(self.explainer(given))
            return answers[0]

        raised = scores = None
        try:
            scores = Runner(asking, claim=self.claim).explain(case)
        except FaithpropError as error:
            raised = error
        had_failed = any(isinstance(answer, FaithpropError) for _, _, answer in self.calls)
        if raised and not had_failed:
            raise UsageError(f"with a plain stand-in for the query, {raised}. {USE_PYTEST}")
        return Call(case, read, answers[0] if answers else None, scores)


class _Watched:
    def __init__(self, thing: object, tell: Callable[[str], None], path: str = "") -> None:
        self._thing, self._tell, self._path = thing, tell, path

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._thing, name)
        if self._path in ("", "flat.") and name in ("schema", "quantity", "flat"):
            return _Watched(value, self._tell, f"{self._path}{name}.")
        self._tell(self._path + name)
        return value
