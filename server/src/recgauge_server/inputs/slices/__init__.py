"""Slices: the segments that need no `users` table, and the inputs that a metric sees within one."""
