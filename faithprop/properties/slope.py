"""The paper's local definitions: a score is the feature's effect near the input.

Potyka, Yin and Toni, "Towards a Theory of Faithfulness" (2022). The premise of all four is that
the model is differentiable at the input. Each is stated for every feature at once.
"""

from faithprop.judging import statements
from faithprop.judging.comparison import Comparison, FeatureVerdicts
from faithprop.judging.statements import falls, is_ignored, rises


def qualitative(c: Comparison) -> FeatureVerdicts:
    """Definition 1: the output strictly rises with a positive score, and falls with a negative."""
    signs = rises(c).wherever(c.scores > 0) & falls(c).wherever(c.scores < 0)
    silent = (c.scores == 0).all(axis=-1, keepdims=True)
    return signs.unless(silent, "all scores are zero, so they claim no sign that could be right")


def strong_qualitative(c: Comparison) -> FeatureVerdicts:
    """Definition 2: Definition 1, and a score is zero only where the feature is ignored."""
    signs = rises(c).wherever(c.scores > 0) & falls(c).wherever(c.scores < 0)
    return signs & is_ignored(c).wherever(c.scores == 0)


def quantitative(c: Comparison) -> FeatureVerdicts:
    """Definition 4: the error of `C(x) + h·s` vanishes faster than `‖h‖`.

    Along a feature, that error over `‖h‖` tends to the slope minus the score.
    """
    return statements.slope_is_the_score(c)


def ranking(c: Comparison) -> FeatureVerdicts:
    """Section 6.4: no feature outscores one whose slope is clearly larger."""
    return statements.is_as_steep_as_those_it_outscores(c)
