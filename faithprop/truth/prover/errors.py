"""How the prover declines."""


class Unprovable(Exception):
    """The prover cannot handle this model or input. The message is a short reason for users."""
