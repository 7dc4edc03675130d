"""The input

A slot is one place in one list, within the largest k. A sample is the 500 users whose ids have the smallest hashes, so
the same tables always give the same sample.
"""
