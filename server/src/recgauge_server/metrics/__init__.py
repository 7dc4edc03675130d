"""Loading plugins, parsing metric texts, running a metric and validating its evidence."""
