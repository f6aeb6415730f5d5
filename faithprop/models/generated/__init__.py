"""Classifiers as plain data with a formula, which strategies draw and files store."""
