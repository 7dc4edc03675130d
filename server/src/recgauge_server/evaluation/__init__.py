"""Evaluate: from tables and metric texts to results."""
