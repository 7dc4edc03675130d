"""Slices are named, binned and scored alike in memory and by location."""

import pytest

from tests.server.partitions.alike import assert_alike
from tests.server.slices.shop import shop

pytestmark = pytest.mark.slow

COLUMNS = ["user_activity", "item_popularity", "items.genres", "items.size", "test.device", "day", "fold"]
METRICS = ["ndcg@5", "serendipity@5", "catalog_coverage@5", "rmse"]


@pytest.mark.parametrize("list_by", [None, "request"])
def test_slices_by_location_are_those_in_memory(gauge, gauges, located, list_by):
    tables = shop(requests=3 if list_by else 1, folds=2)
    # Only some of these dates show that the day comes first.
    tables["test"]["timestamp"] = tables["test"].timestamp.dt.strftime("%d/%m/%Y")
    on_disk = {name: located(table.reset_index(drop=True)) for name, table in tables.items()}

    def replies(client, own):
        shared = {name: own[name] for name in ("test", "train", "items")} | {"list_by": list_by, "segment_by": COLUMNS}
        lists = {name: own[name] for name in ("old", "new")}
        return [
            client.evaluate(
                **shared, recommendations=own["new"], predictions=own["predictions"], metrics=METRICS
            ).to_dict(),
            client.compare(
                **shared, recommendations=lists, metrics=METRICS[:1], baselines=True, worst=3, per_user=True
            ).to_dict(),
        ]

    expected = replies(gauge, tables)
    for client in gauges.values():
        assert_alike(replies(client, on_disk), expected)


def test_a_text_files_column_keeps_its_spelling_beside_a_location(finely, located, tmp_path):
    (tmp_path / "test.csv").write_text("user,item,store\n" + "".join(f"{user},1,00{user % 2}\n" for user in range(30)))
    lists = located({"user": list(range(30)), "item": [1] * 30})
    result = finely.evaluate(test=tmp_path / "test.csv", recommendations=lists, metrics="mrr", segment_by="test.store")
    assert [each.segment for each in result["mrr"].segments] == ["000", "001"]
