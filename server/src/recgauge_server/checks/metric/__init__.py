"""The metric

A metric declares which of the checks of suitability apply to it.
"""
