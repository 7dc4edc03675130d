"""Turns a model's user and item vectors into lists, by ranking every item for every test user."""
