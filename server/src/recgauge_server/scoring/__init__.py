"""Runs the metrics and checks on every system, fold and part, and merges what they found."""
