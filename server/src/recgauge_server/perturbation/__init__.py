"""Seeded copies of the training data, with fake profiles, rating noise or dropped rows."""
