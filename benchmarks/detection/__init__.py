"""Planted bugs and correct explainers, judged by faithprop and by its peers."""
