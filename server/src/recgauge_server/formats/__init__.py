"""Readers of file formats, from bytes to a table."""
