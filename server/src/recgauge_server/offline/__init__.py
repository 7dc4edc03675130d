"""Evaluate, and the comparison of systems on one test set."""
