"""Searching the explainer libraries for faults, with strategies alone."""
