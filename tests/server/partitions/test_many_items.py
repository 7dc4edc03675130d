"""Partitions that each hold few of the items still give every item one code."""

import numpy as np
import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("spelling", ["{}", "é{}", "mixed"])
def test_novelty_and_coverage_where_each_partition_has_few_of_the_items(finely, located, spelling):
    def named(items):
        if spelling == "mixed":  # Most partitions hold only whole numbers, and the catalog does not.
            return [str(item * 37) if item else "first" for item in items]
        return [spelling.format(item * 37) for item in items]

    users = np.arange(128)
    train = located({"user": users, "item": named(users // 2)})
    lists = located({"user": users, "item": named(users % 50)})
    items = {"item": named(range(200))}
    found = finely.evaluate(train=train, recommendations=lists, items=items, metrics=["novelty", "catalog_coverage"])
    assert found["novelty"].value == pytest.approx(np.log2(128 / 2))
    assert found["catalog_coverage"].value == 50 / 200
