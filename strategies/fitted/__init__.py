"""Cases on models that a real library fitted to awkward data."""

from .drawing import fitted_cases
from .example import Example
from .reducing import reduced
from .traits import names, removals, without

__all__ = ["Example", "fitted_cases", "names", "reduced", "removals", "without"]
