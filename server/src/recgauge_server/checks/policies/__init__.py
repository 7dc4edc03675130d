"""Policies

`segment_flips_winner`, `multiple_comparisons`, `significant_but_trivial`, `one_threshold_many_units` and
`metrics_disagree` apply to [off-policy estimates](policies.md) too.
"""

FIRST = ("policy_incomplete", "missing_support", "mean_weight_off", "small_effective_sample")
