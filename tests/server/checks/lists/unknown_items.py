import numpy as np
import pandas as pd

from tests.server.checks.lists.cases import CROWD, NAMED, NUMBERED, Case, noise, world


def filled(lists, filler, where):
    return lists.assign(item=lists["item"].mask(where, filler))


def joined(lists, separator):
    cells = lists.groupby("user")["item"].agg(lambda items: separator.join(map(str, items)))
    return cells.reset_index()


_LISTS, _TRAIN = NUMBERED.lists, NUMBERED.train
_TAIL = _LISTS["rank"] > 7
_ROW_NUMBERS = _LISTS.assign(item=(_LISTS["item"] - 5000) // 13)
_NEW = filled(_LISTS, 90_000 + _LISTS.index, _LISTS["rank"] == 3)
_WHOLE_CATALOG = pd.DataFrame({"item": np.union1d(NUMBERED.catalog, _NEW["item"])})
_SIGNED = world(spell=lambda number: number - 75)
_TITLED = world(length=1, spell="The Film {}".format)
_SPARSE = {"train": _TRAIN.iloc[::9], "metrics": "novelty@10"}

CASES = [
    Case(
        "real items that a sparse train lacks",
        {"recommendations": _LISTS, **_SPARSE},
        "note",
        "too sparse",
        {"items": _WHOLE_CATALOG},
    ),
    Case(
        "other ids beside a sparse train",
        {"recommendations": _NEW[_NEW["item"].isin(_SPARSE["train"]["item"]) | (_NEW["rank"] == 3)], **_SPARSE},
        "warning",
        "Check that the model uses the same ids",
        {"items": _WHOLE_CATALOG},
    ),
    Case("minus one", NUMBERED.request(filled(_LISTS, -1, _TAIL), train=_TRAIN), "warning", '"-1"', {"padding": -1}),
    Case(
        "a rare token, without a catalog",
        NAMED.request(filled(NAMED.lists, "<PAD>", NAMED.lists.index == 5)),
        "warning",
        'padding=["<PAD>"]',
        {"padding": "<PAD>"},
    ),
    Case(
        "zero, in the catalog too",
        NUMBERED.request(filled(_LISTS, 0, _TAIL), items=pd.DataFrame({"item": [0, *NUMBERED.catalog]})),
        "warning",
        '--padding="0"',
        {"padding": 0},
    ),
    Case(
        "an odd filler, once in a list",
        CROWD.request(filled(CROWD.lists, 77, CROWD.lists["rank"] == 4), train=CROWD.train),
        "warning",
        "25% of the slots",
        {"padding": 77},
    ),
    Case(
        "row numbers",
        NUMBERED.request(_ROW_NUMBERS, train=_TRAIN),
        "warning",
        "row numbers",
        {"recommendations": _LISTS},
    ),
    Case("new items", NUMBERED.request(_NEW, train=_TRAIN), "warning", "as items", {"items": _WHOLE_CATALOG}),
    Case(
        "lists joined by bars",
        NAMED.request(joined(NAMED.lists, "|"), train=NAMED.train),
        "warning",
        '"item_ids"',
        {"recommendations": joined(NAMED.lists, "|").rename(columns={"item": "item_ids"})},
    ),
    Case(
        "lists joined by spaces, with no other table",
        {"recommendations": joined(_LISTS, " "), "metrics": "personalization@10"},
        "warning",
        "a whole list read as one id",
        {"recommendations": joined(_LISTS, " ").rename(columns={"item": "item_ids"})},
    ),
    Case(
        "items that only test has",
        CROWD.request(train=CROWD.train[CROWD.train["item"] > 5500], metrics="ndcg@2"),
    ),
    Case(
        "a few new items", NUMBERED.request(filled(_LISTS, 90_000 + _LISTS.index, noise(_LISTS) < 0.005), train=_TRAIN)
    ),
    Case("minus one among negative ids", _SIGNED.request(test=_SIGNED.test[_SIGNED.test["item"] != -1])),
    Case("one title each", _TITLED.request(train=_TITLED.train)),
    Case("a real item twice", NUMBERED.request(filled(_LISTS, 5013, _LISTS["rank"] < 3), train=_TRAIN)),
    Case("padding past k", NUMBERED.request(filled(_LISTS, -1, _TAIL), "ndcg@5", train=_TRAIN)),
]
