"""The comparison of groups in an online experiment, and its planning."""
