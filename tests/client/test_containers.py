"""Every container gives the value that was worked out by hand, or a clear error."""

import collections
import dataclasses

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import recgauge
from recgauge._tables.arrays import as_numpy
from recgauge._tables.by_user import HEADERS
from recgauge_server.tables import roles

TEST = {"user": ["u9", "u2", "u2", "u5"], "item": [70, 12, 45, 12]}
LISTS = {"u9": [12, 70, 45], "u2": [45, 70, 12], "u5": [70, 45, 12]}
MRR = (1 / 2 + 1 + 1 / 3) / 3
SCORED = {user: {item: 3.0 - items.index(item) for item in sorted(items)} for user, items in LISTS.items()}
ROWS = [(user, item, score) for user, scores in SCORED.items() for item, score in scores.items()]
Row = collections.namedtuple("Row", ["user", "item", "score"])
Record = dataclasses.make_dataclass("Record", Row._fields)


class Tensor:
    """Refuses to become an array in the cases where torch's tensors do."""

    def __init__(self, values, dtype="torch.int64", requires_grad=False, device="cpu"):
        self._values, self.dtype, self.requires_grad, self.device = np.array(values), dtype, requires_grad, device
        self.ndim = self._values.ndim

    def detach(self):
        return Tensor(self._values, self.dtype, False, self.device)

    def cpu(self):
        return Tensor(self._values, self.dtype, self.requires_grad)

    def float(self):
        return Tensor(self._values.astype(np.float32), "torch.float32", self.requires_grad, self.device)

    def take(self, index):
        raise TypeError("take(): argument 'index' must be Tensor, not numpy.ndarray")

    def __array__(self, dtype=None, copy=None):
        if self.device != "cpu":
            raise TypeError("can't convert cuda:0 device type tensor to numpy.")
        if self.requires_grad:
            raise RuntimeError("Can't call numpy() on Tensor that requires grad.")
        if self.dtype == "torch.bfloat16":
            raise TypeError("Got unsupported ScalarType BFloat16")
        return self._values


class OnlyDLPack:
    def __init__(self, values):
        self._values = np.array(values)

    def __dlpack__(self, **options):
        return self._values.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._values.__dlpack_device__()


class Unreadable:
    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")


def sparse(rows=((2, 3, 1), (2, 1, 3), (3, 1, 2)), user_ids=("u9", "u2", "u5"), item_ids=(70, 12, 45)):
    return recgauge.Sparse(scipy.sparse.coo_array(np.array(rows)), user_ids=user_ids, item_ids=item_ids)


CONTAINERS = {
    "lists": LISTS,
    "tensors by user": {user: Tensor(items, device="cuda") for user, items in LISTS.items()},
    "scores": SCORED,
    "dicts": [Row(*row)._asdict() for row in ROWS],
    "named tuples": [Row(*row) for row in ROWS],
    "dataclasses": [Record(*row) for row in ROWS],
    "series": pd.Series(LISTS),
    "sparse": sparse(),
    "dlpack": {"user": list(LISTS), "item": OnlyDLPack(list(LISTS.values()))},
    "gradient": {
        "user": list(LISTS),
        "item": Tensor(list(LISTS.values())),
        "score": Tensor([[3, 2, 1]] * 3, "torch.bfloat16", True, "cuda"),
    },
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_each_container_of_lists_gives_the_same_value(gauge, name):
    result = gauge.evaluate(test=TEST, recommendations=CONTAINERS[name], metrics="mrr@3")
    assert result["mrr@3"].value == pytest.approx(MRR)


def test_compare_and_runs_take_containers(gauge):
    systems = {"old": LISTS, "new": recgauge.Runs([SCORED, sparse()])}
    test = {"u9": {70}, "u2": {12, 45}, "u5": {12}}
    found = gauge.compare(test=test, recommendations=systems, metrics="mrr@3").systems
    assert [found[name]["mrr@3"].value for name in systems] == pytest.approx([MRR, MRR])


def test_a_number_in_test_is_a_grade_and_a_rating(gauge):
    test = {31: {"a": 0, "b": 4}, 7: {"a": 2}}
    result = gauge.evaluate(
        test=test,
        recommendations={31: ["a", "b"], 7: ["a"]},
        predictions={31: {"a": 1, "b": 4}, 7: {"a": 4}},
        metrics=["mrr@2", "mae"],
    )
    assert (result["mrr@2"].value, result["mae"].value) == pytest.approx((0.75, 1))


def test_a_stored_zero_of_a_sparse_matrix_is_no_row(gauge):
    matrix = scipy.sparse.csr_array(([1, 0, 1], [0, 1, 1], [0, 2, 3]))
    train = recgauge.Sparse(matrix, user_ids=[8, 3], item_ids=["a", "b"])
    result = gauge.evaluate(train=train, recommendations={8: ["b"], 3: ["b"]}, metrics="repeat_share@1")
    assert (result["repeat_share@1"].value, matrix.nnz) == (0.5, 3)


@pytest.mark.parametrize(("user", "item"), [("who", "what"), (0, 1)])
def test_keys_that_are_named_in_columns_stay_headers(gauge, user, item):
    test, lists = {user: [1, 2], item: [5, 6]}, {user: [1, 2], item: [5, 7]}
    columns = {"user": str(user), "item": str(item)}
    result = gauge.evaluate(test=test, recommendations=lists, columns=columns, metrics="recall@1", per_user=True)
    assert result["recall@1"].per_user == {"1": 1, "2": 0}


def test_columns_under_unknown_headers_are_not_taken_for_users(gauge):
    table = {"who": [1, 1, 2], "what": [5, 6, 5]}
    with pytest.raises(recgauge.InvalidInput) as caught:
        gauge.evaluate(test=table, recommendations=table, metrics="recall@1")
    assert caught.value.reason == "MISSING_COLUMN"


def test_every_spelling_of_an_id_column_marks_a_dict_of_columns():
    for spellings in (roles._SPELLINGS, roles._LOOSE_SPELLINGS):
        assert spellings["user"] | spellings["item"] <= HEADERS


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (object(), '{"user": ids, "item": array_2d}'),
        (np.zeros((3, 3)), "{user: [items]}"),
        ([("u9", 70)], "list of records"),
        (scipy.sparse.eye_array(3), "recgauge.Sparse"),
        ({"u9": {12, 70}}, "no order"),
        ({"u9": [(12, 0.9)], "u2": []}, "itself a collection"),
        ({9: 12}, "not a list of items"),
        ({"u9": {12: 0.5}, "u2": [45]}, "one form"),
        ({"old": TEST, "new": TEST}, "not a number"),
        (pd.DataFrame(TEST).to_dict(), "not a column"),
        (pd.Series([[12], [45]]), "row numbers"),
        (sparse(user_ids=["u9"]), "needs 3 user_ids"),
        (sparse(item_ids=[70, 70, 45]), "an id twice"),
        ({"user": ["u9"], "item": Unreadable()}, "cannot become a NumPy array"),
        ({"user": ["u9"], "item": Tensor(12)}, "not a column"),
    ],
)
def test_a_bad_container_is_refused_with_the_cure(gauge, table, words):
    with pytest.raises(recgauge.InvalidInput) as caught:
        gauge.evaluate(test=TEST, recommendations=table, metrics="mrr@3")
    assert words in str(caught.value)
    assert (caught.value.reason, caught.value.table) == ("MALFORMED_TABLE", "recommendations")


def test_bfloat16_becomes_float32():
    array = as_numpy(Tensor([[0.5, -2]], "torch.bfloat16", requires_grad=True))
    assert (array.dtype, array.tolist()) == (np.float32, [[0.5, -2]])


@pytest.mark.parametrize(
    "log",
    [
        {3: [70, 12], 8: [12, 45]},
        [{"user": user, "item": item} for user, item in [(3, 70), (3, 12), (8, 12), (8, 45)]],
        {"user": Tensor([3, 3, 8, 8]), "item": OnlyDLPack([70, 12, 12, 45])},
    ],
)
def test_containers_can_be_split(gauge, log):
    (fold,) = gauge.split(log, "leave_last", order="rows").folds
    assert (list(fold.test["user"]), list(fold.test["item"])) == ([3, 8], [12, 45])


def test_a_cross_validated_model_may_return_lists_by_user(gauge):
    def model(train, users):
        return {user: [45, 12] for user in users}

    log = {3: [70, 12], 8: [12, 45]}
    result = gauge.cross_validate(model, log, strategy="leave_last", order="rows", metrics="precision", cutoffs=[1])
    assert result["precision@1"].value == 0.5
