"""Comparing systems

A severe finding of any kind withholds the [verdicts](comparing.md) that it is about.
"""
