"""Compare: differences between systems, and verdicts on them."""
