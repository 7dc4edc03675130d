"""Split: from interactions to folds."""
