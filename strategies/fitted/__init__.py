"""Cases on models that a real library fitted to awkward data."""

from .drawing import examples
from .example import Example
from .reducing import reduced
from .traits import Trait, traits, triggers

__all__ = ["Example", "Trait", "examples", "reduced", "traits", "triggers"]
