"""Experiments

`too_little_data`, `control_assumed`, `one_threshold_many_units`, `multiple_comparisons`, `significant_but_trivial`,
`segment_flips_winner` and `metrics_disagree` apply to [A/B tests](experiments.md) too. In a large log,
`allocation_changed` and `rows_summed` look at a fixed sample of up to 20,000 users and 100,000 rows.
"""

FIRST = ("self_selection", "sample_ratio_mismatch", "peeking", "missing_outcomes")
"""These are reported before the others, so that a withheld verdict names the deepest fault first."""
