"""Training runs that are read in partitions give what they give in memory."""

import pyarrow as pa
import pytest

import recgauge
from tests.server.partitions.alike import assert_alike
from tests.server.scoring.test_runs_of_every_metric import stacked, tables_of
from tests.servers import running_server

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def partitioned(root):
    with (
        running_server(f"--data-root={root}", "--partition-rows=1000") as server,
        recgauge.Client(server.address) as own,
    ):
        yield own


@pytest.mark.parametrize(
    ("kind", "arrangement", "metrics"),
    [
        ("lists", "list_by", ["ndcg@5", "gini@5", "novelty@5"]),
        ("chances", "folds", ["rmse", "auc(positive=4)", "mae(average=item)"]),
    ],
)
def test_runs_are_scored_alike(gauge, partitioned, located, kind, arrangement, metrics):
    shared, outputs = tables_of(gauge, kind, arrangement)
    name = "recommendations" if kind == "lists" else "predictions"

    def replies(client, place):
        options = {**shared, "test": place(shared["test"]), "train": place(shared["train"]), "metrics": metrics}
        old, new = recgauge.Runs(list(map(place, outputs[:2]))), place(stacked(outputs[2:5]))
        evaluation = client.evaluate(**options, **{name: old})
        options |= {"replicate_by": "seed", "primary": metrics[0], name: {"old": old, "new": new}}
        return [evaluation.to_dict(), client.compare(**options).to_dict()]

    def place(table):
        return located(pa.Table.from_pandas(table, preserve_index=False))

    assert_alike(replies(gauge, lambda table: table), replies(partitioned, place))
