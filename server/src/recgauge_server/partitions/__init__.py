"""Data larger than memory: datasets by location, worked on in partitions that each hold whole users."""
