import pytest


@pytest.fixture(scope="session")
def declared(gauge):
    """The built-in metrics' declarations, by name."""
    return {metric.name: metric for metric in gauge.list_metrics().metrics if metric.plugin.split()[0] == "recgauge"}
