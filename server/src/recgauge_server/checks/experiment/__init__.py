"""Experiments

`too_little_data`, `multiple_comparisons`, `significant_but_trivial` and `metrics_disagree` apply to
[A/B tests](experiments.md) too.
"""

FIRST = ("self_selection", "sample_ratio_mismatch", "peeking", "missing_outcomes")
"""These are reported before the others, so that a withheld verdict names the deepest fault first."""
