"""Each metric, asked for alone, gives a result or a named refusal in every mode."""

import numpy as np
import pandas as pd
import pytest

import recgauge
from recgauge.v1.metric_pb2 import CUTOFF_NONE, CUTOFF_OPTIONAL

pytestmark = pytest.mark.slow

NEEDED_OPTIONS = {"positive": "4", "level": "0.9"}
OUTPUTS = ("recommendations", "predictions", "perturbed_recommendations", "perturbed_predictions")


@pytest.fixture(scope="module")
def metrics(gauge):
    """The text of every metric, both with and without a cut-off where it is optional."""
    texts = []
    for info in gauge.list_metrics().metrics:
        options = [f"{each.name}={NEEDED_OPTIONS[each.name]}" for each in info.options if each.name in NEEDED_OPTIONS]
        cutoffs = {CUTOFF_NONE: [""], CUTOFF_OPTIONAL: ["@3", ""]}.get(info.cutoff, ["@3"])
        texts += [f"{info.name}({','.join(options)}){cutoff}" for cutoff in cutoffs]
    return texts


@pytest.fixture(scope="module")
def world(gauge):
    """Every table that a metric may read. Some users have no list, and some rows no prediction."""
    made = gauge.simulate(users=70, items=40, rows_per_user=14, k=4, seed=2)
    tables = {name: pd.DataFrame(getattr(made, name)) for name in ("train", "test", "users")}
    tables["items"] = {**made.items, "factors": list(made.items["factors"])}
    for prefix, model in (("", "strong"), ("perturbed_", "weak")):
        lists, rated = pd.DataFrame(made.recommendations[model]), pd.DataFrame(made.predictions[model])
        chance = (rated.prediction / 5).clip(0.01, 0.99)
        rated = rated.assign(prediction=chance, low=chance - 1, high=chance + 3, confidence=rated.item % 5)
        tables[prefix + "recommendations"] = lists[lists.user % 9 > 0]
        tables[prefix + "predictions"] = rated[np.arange(len(rated)) % 11 > 0]
    return tables


def alone(tables):
    return {name: table for name, table in tables.items() if name not in OUTPUTS}


def systems(tables, count):
    """The outputs of one system, or of two. The second has the first's outputs the other way round."""
    swapped = dict(zip(OUTPUTS, OUTPUTS[2:] + OUTPUTS[:2], strict=True))
    both = {name: [("a", tables[name]), ("b", tables[swapped[name]])] for name in OUTPUTS}
    return tables | {name: dict(pairs[:count]) for name, pairs in both.items()}


def in_folds(tables):
    return tables | {name: tables[name].assign(fold=tables[name].item % 2) for name in ("test", *OUTPUTS)}


def by_request(tables):
    """Each user's rows as up to two requests, and the users in homes."""
    requests = {name: tables[name].assign(request=tables[name].item % 2) for name in ("test", *OUTPUTS)}
    return tables | requests | {"users": tables["users"].assign(home=tables["users"].user // 3)}


LISTS = {"list_by": "request"}
BASELINES, SEGMENTS = {"baselines": True}, {"segment_by": "activity"}
MODES = {
    "evaluate": ("evaluate", dict, {"per_user": True}),
    "evaluate beside baselines, by segment": ("evaluate", dict, BASELINES | SEGMENTS),
    "evaluate baselines alone": ("evaluate", alone, BASELINES),
    "evaluate baselines alone, in folds": ("evaluate", lambda tables: alone(in_folds(tables)), BASELINES | SEGMENTS),
    "evaluate in folds": ("evaluate", in_folds, BASELINES),
    "evaluate requests": ("evaluate", by_request, LISTS | BASELINES | SEGMENTS | {"per_user": True}),
    "evaluate baselines alone, by request": ("evaluate", lambda tables: alone(by_request(tables)), LISTS | BASELINES),
    "compare requests, in homes": (
        "compare",
        lambda tables: systems(by_request(tables), 2),
        LISTS | {"cluster_by": "home"},
    ),
    "compare, by segment": ("compare", lambda tables: systems(tables, 2), SEGMENTS),
    "compare with baselines": ("compare", lambda tables: systems(tables, 1), BASELINES),
    "compare in folds": ("compare", lambda tables: systems(in_folds(tables), 2), BASELINES),
}
BY_LOCATION = ["evaluate in folds", "evaluate baselines alone", "compare, by segment", "compare requests, in homes"]


def sweep(call, metrics):
    """The metrics that were refused. Any other failure, or a reply without the metric, fails the test."""
    refused, faults = {}, {}
    for metric in metrics:
        try:
            result = call(metrics=metric, target_items=range(8))
        except recgauge.InvalidInput as error:
            assert error.reason
            refused[metric] = str(error)
        except recgauge.ServerError as error:
            faults[metric] = str(error)
        else:
            if not len(result.to_frame()):
                faults[metric] = "The reply is empty."
    assert faults == {}
    return refused


@pytest.mark.parametrize("mode", MODES)
def test_in_memory(gauge, world, metrics, mode):
    method, arrange, options = MODES[mode]

    def uploaded(name, table):
        if method == "compare" and name in OUTPUTS:
            return {system: gauge.upload(each) for system, each in table.items()}
        return gauge.upload(table)

    tables = {name: uploaded(name, table) for name, table in arrange(world).items()}
    refused = sweep(lambda **asked: getattr(gauge, method)(**tables, **options, **asked), metrics)
    if "alone" in mode or mode == "compare with baselines":
        # The baselines give lists and ratings. They are not retrained, and always serve everyone.
        assert {metric for metric in refused if metric.endswith("@3")} == {"rank_stability()@3"}
        assert refused.keys() >= {"user_coverage()", "prediction_coverage()", "prediction_shift()"}
        assert refused.keys().isdisjoint({"rmse()", "auc(positive=4)"})
        assert not any("--column" in message for message in refused.values())
    else:
        assert refused == {}


@pytest.mark.parametrize("mode", BY_LOCATION)
def test_by_location(gauge, by_location, world, metrics, mode):
    """A call costs far more here, so metrics go together if they need the same tables and fare alike in memory."""
    method, arrange, options = MODES[mode]
    tables, refused, batches = arrange(world), {}, {}
    if "alone" in mode:
        refused = sweep(lambda **asked: gauge.evaluate(**tables, **options, **asked), metrics)
    needs = {info.name: tuple(info.needs) for info in gauge.list_metrics().metrics}
    for metric in metrics:
        batches.setdefault((needs[metric.partition("(")[0]], metric in refused), []).append(metric)
    found = sweep(lambda **asked: by_location(method, tables, **options, **asked), map(tuple, batches.values()))
    assert {metric for batch in found for metric in batch} == refused.keys()
