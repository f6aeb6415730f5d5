"""Column names, as people and libraries respell them."""

import re
import unicodedata


def loosely(name: str) -> str:
    """Equal for names that differ in case or spacing, or by LightGBM's underscores for spaces."""
    return re.sub(r"[\s_]+", "_", unicodedata.normalize("NFKC", name).strip()).casefold()
