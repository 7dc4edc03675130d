"""Systems on one test set, compared user by user."""
