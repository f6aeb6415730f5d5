"""Working a thing out once."""

from collections.abc import Callable
from typing import Any, TypeVar

from faithprop.errors import Unprovable, Unsupported

T = TypeVar("T")


class Memory:
    """Refusals are remembered too. Beyond `most`, what was used longest ago is forgotten."""

    def __init__(self, most: float = float("inf")) -> None:
        self.most = most
        self._known: dict[object, Any] = {}

    def __call__(self, key: object, build: Callable[[], T]) -> T:
        if key not in self._known:
            if len(self._known) >= self.most:
                del self._known[next(iter(self._known))]
            try:
                self._known[key] = build()
            except (Unsupported, Unprovable) as reason:
                self._known[key] = type(reason)(str(reason))  # without the frames, and their rows
        found: T
        found = self._known[key] = self._known.pop(key)
        if isinstance(found, Unsupported | Unprovable):
            raise type(found)(str(found))
        return found
