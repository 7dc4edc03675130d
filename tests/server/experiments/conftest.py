import json

import pytest


@pytest.fixture
def run(gauge):
    """Compares a randomised experiment, whose reply may hold no NaN or infinity."""

    def compare(log=None, metrics="y", **options):
        result = gauge.compare_experiment(log, metrics=metrics, **{"assignment": "random", **options})
        text = json.dumps(result.to_dict())
        assert '"NaN"' not in text and 'Infinity"' not in text
        return result

    return compare
