"""Interleaving

`too_little_data`, `missing_outcomes`, `control_assumed`, `multiple_comparisons`, `significant_but_trivial` and
`metrics_disagree` apply to [interleaving](interleaving.md) too.
"""

FIRST = ("unequal_impressions", "unequal_first_places")
