"""The input

A slot is one place in one list, within the largest k.
"""
