"""Timings beside other libraries. Run them with `make bench`, on an otherwise idle machine."""
