"""Simulate: synthetic data with a known truth."""
