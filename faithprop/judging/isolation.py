"""An explainer in a process of its own, where a crash or a hang costs only the one call."""

import re
import weakref
from collections.abc import Callable
from typing import Any, TypeVar, cast

import cloudpickle

from faithprop.cases import Case
from faithprop.cases.players import Players
from faithprop.cases.query import Explainer
from faithprop.errors import ExplainerError, FaithpropError, UsageError, described
from faithprop.judging.answers import Answer, asked

T = TypeVar("T")

_held: dict[str, Any] = {}
"""In the explainer's process: the explainer, and the model that it was last asked about."""


class Crash(ExplainerError):
    """The explainer ended its process, or did not answer in time."""


class OwnProcess:
    """It starts at the first call, and again after each crash."""

    def __init__(self, explainer: Explainer, timeout: float | None) -> None:
        self._explainer, self._timeout = explainer, timeout
        self._executor: Any = None
        self._sent: dict[str, object] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return OwnProcess, (self._explainer, self._timeout)

    def __call__(
        self, case: Case, seed: int, players: Players
    ) -> tuple[Answer | FaithpropError, set[str]]:
        import loky

        rest = case.x, case.label, case.background, case.seed, case.output, case.domain
        try:
            self._send("explainer", self._explainer)
            self._send("model", case.model)
            return self._run(self._timeout, _ask, rest, seed, players)
        except loky.TimeoutError:
            return Crash(f"the explainer did not answer within {self._timeout:g} s"), set()
        except loky.BrokenProcessPool as death:
            how = "".join(f", with {code}" for code in re.findall(r"\{(\w+\(-?\d+\))", str(death)))
            return Crash(f"the explainer ended its process{how}"), set()

    def _send(self, name: str, thing: object) -> None:
        import loky

        if self._sent.get(name) is not thing:
            has_explained = "model" in self._sent
            try:
                self._run(None, _hold, name, cloudpickle.dumps(thing))
            except Exception as error:
                # Memory that a call corrupts may end the process only after that call has answered.
                if has_explained and isinstance(error, loky.BrokenProcessPool):
                    raise
                reason = f"the {name} cannot be sent to another process: {described(error)}"
                raise UsageError(reason) from error
            self._sent[name] = thing

    def _run(self, timeout: float | None, function: Callable[..., T], *arguments: Any) -> T:
        import loky

        if self._executor is None:
            self._executor = loky.ProcessPoolExecutor(1)
            self._end = weakref.finalize(self, self._executor.shutdown, kill_workers=True)
        try:
            return cast(T, self._executor.submit(function, *arguments).result(timeout))
        except BaseException:
            self._end()
            self._executor, self._sent = None, {}
            raise


def _hold(name: str, packed: bytes) -> None:
    import jax  # noqa: F401 - now, so that the first call's time limit does not pay for it

    _held[name] = cloudpickle.loads(packed)


def _ask(
    rest: tuple[Any, ...], seed: int, players: Players
) -> tuple[Answer | FaithpropError, set[str]]:
    return asked(_held["explainer"], Case(_held["model"], *rest), seed, players)
