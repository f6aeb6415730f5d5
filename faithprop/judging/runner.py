"""The explainer under test. Every call to it goes through here, and is made once."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, Self
from zlib import crc32

import numpy as np

from faithprop.arrays import Floats
from faithprop.cases import Case
from faithprop.cases.batches import Queries, takes_batches
from faithprop.cases.players import Players
from faithprop.cases.query import Explainer, Query
from faithprop.errors import ExplainerError, FaithpropError, Unsupported
from faithprop.judging.answers import Answer, MalformedScores, asked
from faithprop.judging.claim import Claim
from faithprop.judging.isolation import Crash, OwnProcess
from faithprop.judging.reasons import strongest_only
from faithprop.models.wrappers import black_box
from faithprop.settings import Settings

Ask = Callable[[Case, int, Players], tuple[Answer | FaithpropError, set[str]]]

_INFINITY_PROBES = 4096  # as many as the coalitions of the widest generated model


class Runner:
    """Calls the explainer, here or in a process of its own, and remembers what comes back."""

    def __init__(
        self,
        explainer: Explainer | None,
        settings: Settings | None = None,
        claim: Claim | None = None,
    ) -> None:
        """None stands for scores that were given, and are only remembered."""
        self.function, settings = explainer, settings or Settings()
        self.process: OwnProcess | None = None
        if explainer is not None and settings.isolated:
            self.process = OwnProcess(explainer, settings.timeout)
        self.top_k, self.players = (claim.top_k, claim.players) if claim else (None, Players())
        self.rank_by = claim.rank_by if claim else settings.rank_by
        self.varies = explainer is not None
        """Whether other seeds could give other scores."""
        self.read: set[str] = set()
        """The fields of its queries that the explainer has looked at. They decide no verdict."""
        self._answers: dict[object, Answer | FaithpropError] = {}

    def answer(self, case: Case) -> Answer | FaithpropError:
        if (case.key, case.origin) not in self._answers:
            self.remember(case, self.answer_afresh(case))
        return self._answers[case.key, case.origin]

    def answer_afresh(self, case: Case, attempt: int = 0) -> Answer | FaithpropError:
        """The global generators depend on the input, the seed and `attempt` alone.

        Not on the background, so that a sampler which ignores it can be seen to.
        """
        if self.function is None:
            return Unsupported("it needs the explainer, and only its scores are at hand")
        return self._answer(self.process or partial(asked, self.function), case, attempt)

    def _answer(self, ask: Ask, case: Case, attempt: int) -> Answer | FaithpropError:
        seed = crc32(case.x.tobytes() + f"{case.seed} {attempt}".encode())
        answer, read = ask(case, seed, self.players)
        self.read |= {"x", *read}
        if isinstance(answer, Answer):
            return answer._replace(scores=strongest_only(answer.scores, self.top_k, self.rank_by))
        if isinstance(answer, ExplainerError | MalformedScores) and not isinstance(answer, Crash):
            if _meets_infinity(case):
                return Unsupported(f"{case.title} is infinite at or around the input")
            if np.isnan(case.background_values).any():
                return Unsupported(f"{case.title} is not a number on the background")
        answer.case = case
        return answer

    @property
    def batches(self) -> bool:
        """In a process of its own an explainer gets one row at a time, which a crash may cost."""
        return takes_batches(self.function) and not self.process

    def answers_afresh(self, cases: Sequence[Case]) -> Iterator[Answer | FaithpropError]:
        """In one call if possible. Where that fails, calls for single rows show which fail."""
        together = self._together(cases, 0) if self.batches and len(cases) > 1 else None
        if together and isinstance(together[0], Answer):
            return iter(together)
        return map(self.answer_afresh, cases)

    def explain_between(self, before: Case, case: Case, after: Case) -> Floats:
        if not self.batches:
            raise Unsupported("it needs an explainer that is `fp.batched`, and not isolated")
        return or_raise(self._together([before, case, after], 1)[1]).scores

    def _together(self, cases: Sequence[Case], lead: int) -> list[Answer | FaithpropError]:
        """The call is made for the case at `lead`, and the others take their part of its result."""
        returned: list[Any] = []

        def part(at: int, query: Query) -> Any:
            if not returned and self.function:
                rows = [replace(Query.of(each), _read=vars(query)["_read"]) for each in cases]
                returned.append(self.function(Queries.together(rows)))
            return returned[0][at]

        def answer(at: int) -> Answer | FaithpropError:
            return self._answer(partial(asked, partial(part, at)), cases[at], 0)

        first = answer(lead)
        return [answer(at) if returned and at != lead else first for at in range(len(cases))]

    def explain(self, case: Case) -> Floats:
        """The scores for `case`. Raises `Unsupported`, `MalformedScores` or what went wrong."""
        return or_raise(self.answer(case)).scores

    def explain_afresh(self, case: Case, attempt: int = 0) -> Floats:
        return or_raise(self.answer_afresh(case, attempt)).scores

    def remember(self, case: Case, answer: Answer | FaithpropError) -> None:
        """Equal rows of the user's data may have been given different scores."""
        self._answers[case.key, case.origin] = answer

    def fresh(self) -> Self:
        """The same explainer, in the same process, with nothing remembered."""
        twin = copy(self)
        twin._answers, twin.read = {}, set()
        return twin

    def stop(self) -> None:
        """After Ctrl-C nobody wants to wait for the explainer again."""
        self.function, self.varies = None, False


def or_raise(answer: Answer | FaithpropError) -> Answer:
    if isinstance(answer, FaithpropError):
        raise answer.with_traceback(None)
    return answer


def _meets_infinity(case: Case) -> bool:
    """Whether a certain prediction has infinite log-odds where an explainer is likely to look."""
    if case.quantity.linear:
        return False
    random = np.random.default_rng(0)
    rows = case.background[random.integers(len(case.background), size=_INFINITY_PROBES)]
    mixtures = np.where(random.random(rows.shape) < random.random((len(rows), 1)), case.x, rows)
    return bool(np.isinf(case.values(np.vstack([case.x, case.background, mixtures]))).any())


def name_of(explainer: Explainer, called: str | None = None) -> str:
    """The function's name, or `called`, with the options that `functools.partial` gave it."""
    if isinstance(explainer, partial):
        simple = (str, int, float, type(None))
        options = [f"{k}={v!r}" for k, v in explainer.keywords.items() if isinstance(v, simple)]
        return name_of(explainer.func, called) + (f"({', '.join(options)})" if options else "")
    return called or black_box.name_of(explainer)
