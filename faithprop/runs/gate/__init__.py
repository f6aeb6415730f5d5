"""The gate: is an explainer worse than its committed baseline, on the baseline's own cases?"""
