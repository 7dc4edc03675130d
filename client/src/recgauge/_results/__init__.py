"""Replies as plain Python objects."""
