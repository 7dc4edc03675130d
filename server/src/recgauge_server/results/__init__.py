"""The records that replies are made of, and the verdicts on them."""
