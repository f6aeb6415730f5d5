"""Counts and lists in messages, and names as people and libraries respell them."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import islice


def counted(count: int, plural: str) -> str:
    return f"1 {plural[:-1]}" if count == 1 else f"{count:,} {plural}"


def listed(items: Iterable[object], most: int) -> str:
    """As in `3, 7, …`."""
    first = [*map(str, islice(items, most + 1))]
    return ", ".join([*first[:most], "…"] if len(first) > most else first)


def loosely(name: str) -> str:
    """Equal for names that differ in case or spacing, or by LightGBM's underscores for spaces."""
    return re.sub(r"[\s_]+", "_", unicodedata.normalize("NFKC", name).strip()).casefold()
