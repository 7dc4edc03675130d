"""Flat arrays in groups, compiled loops, hashes and threads."""
