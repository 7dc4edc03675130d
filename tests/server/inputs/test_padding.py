"""Declared padding gives the numbers of tables that never had it."""

import numpy as np
import pandas as pd
import pytest

from recgauge.v1 import compare_pb2, evaluate_pb2
from tests.server.serving.samples import table

METRICS = ["ndcg@4", "recall@4", "user_coverage", "novelty@4", "catalog_coverage@4", "serendipity@4"]


def padded_tables(fillers, spell=int):
    """Tables in which about a third of the rows, and all the slots of some users, hold one of the fillers."""
    random = np.random.default_rng(5)
    tables = {}
    for name in ("train", "test", "recommendations", "baseline"):
        items = [spell(item) for _ in range(60) for item in 11 * random.choice(range(1, 30), 5, replace=False)]
        padded = [fillers[row % len(fillers)] if random.random() < 0.3 else item for row, item in enumerate(items)]
        tables[name] = pd.DataFrame({"user": np.repeat(np.arange(60) * 37, 5), "item": padded})
    tables["recommendations"]["rank"] = np.tile(range(5), 60)
    tables["recommendations"].loc[:14, "item"] = fillers[0]
    return tables


def stripped(tables, fillers):
    return {name: rows[~rows["item"].isin(fillers)] for name, rows in tables.items()}


def values(result):
    return [result[metric].value for metric in METRICS]


@pytest.mark.parametrize(("fillers", "spell"), [([-1], int), ([0, 999], int), (["<pad>"], "sku{}".format)])
@pytest.mark.parametrize("layout", ["plain", "with items", "with folds"])
def test_padding_is_dropped_from_every_table(gauge, fillers, spell, layout):
    tables = padded_tables(fillers, spell)
    if layout == "with folds":
        tables = {name: rows.assign(fold=rows["user"] % 2) for name, rows in tables.items()}
    if layout == "with items":
        tables["items"] = pd.DataFrame({"item": [*fillers, *(spell(11 * item) for item in range(1, 40))]})
    expected = values(gauge.evaluate(**stripped(tables, fillers), metrics=METRICS))
    assert values(gauge.evaluate(**tables, metrics=METRICS, padding=fillers)) == pytest.approx(expected)
    assert values(gauge.evaluate(**tables, metrics=METRICS)) != pytest.approx(expected)


def test_a_comparison_drops_padding_from_every_system(gauge):
    tables = padded_tables([0])
    lists = {"padded": tables["recommendations"], "bare": stripped(tables, [0])["recommendations"]}
    result = gauge.compare(test=tables["test"], recommendations=lists, metrics="ndcg@4", padding=0)
    assert result.differences[0].value == 0


def test_padding_is_a_shared_option_over_grpc(stub):
    test, lists = table(user=[1], item=[7]), table(user=[1, 1], item=[-1, 7])
    common = {"metrics": ["mrr@2"], "shared": {"padding": ["-1"]}}
    evaluated = stub.Evaluate(evaluate_pb2.EvaluateRequest(test=test, recommendations=lists, **common))
    systems = [{"name": name, "recommendations": lists} for name in "ab"]
    compared = stub.Compare(compare_pb2.CompareRequest(offline={"test": test, "systems": systems}, **common))
    assert evaluated.results[0].estimate.value == compared.systems[1].results[0].estimate.value == 1
