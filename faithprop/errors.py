"""The exceptions that faithprop raises."""


class FaithpropError(Exception):
    """A check could not run. The message names the cause."""


class UsageError(FaithpropError, ValueError):
    """An argument, a setting or a file is not what it has to be."""


class ModelError(FaithpropError, ValueError):
    """The model raised, or its outputs are not class probabilities."""


class Unsupported(FaithpropError):
    """The explainer cannot explain this kind of case, which is then skipped and replaced."""
