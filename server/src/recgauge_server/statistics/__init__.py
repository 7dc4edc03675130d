"""From evidence to values, intervals and display strings."""
