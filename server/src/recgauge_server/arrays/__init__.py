"""Tools for large arrays: grouping rows, compiled loops, hashing, and sharing work between threads."""
