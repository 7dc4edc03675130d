"""Turns a metric's evidence into values, intervals, tests of differences and display strings."""
