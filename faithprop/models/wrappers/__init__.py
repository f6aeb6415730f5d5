"""The user's own models, behind the one interface."""
