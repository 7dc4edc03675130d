"""Off-policy evaluation: what policies would have earned, from a log that another policy made."""
