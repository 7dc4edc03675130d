"""Embeddings give what a full sort of every user's scores gives."""

import numpy as np
import pandas as pd
import pytest

import recgauge

METRICS = ["ndcg@10", "map@3", "novelty@5", "gini@10", "mrr", "ndcg", "precision", "r_precision"]


def world(seed, users=40, items=1500, coarse=False):
    """Vectors with scattered ids. Coarse ones tie often, and one user's is all zeros."""
    random = np.random.default_rng(seed)
    user_ids, item_ids = (random.choice(10**9, count, replace=False) for count in (users, items))
    user_vectors, item_vectors = random.normal(size=(users, 7)), random.normal(size=(items, 7))
    if coarse:
        user_vectors, item_vectors = user_vectors.round(), item_vectors.round()
        user_vectors[0] = 0
    scores = user_vectors @ item_vectors.T
    liked = np.argsort(-scores - 2 * random.gumbel(size=scores.shape))[:, :30]
    rows = pd.DataFrame({"user": user_ids.repeat(30), "item": item_ids[liked.ravel()]}).sample(frac=0.7, random_state=0)
    every = pd.DataFrame({"user": user_ids.repeat(items), "item": np.tile(item_ids, users), "score": scores.ravel()})
    vectors = {"users": user_vectors, "items": item_vectors, "user_ids": user_ids, "item_ids": item_ids}
    return {"train": rows[::2], "test": rows[1::2]}, every, vectors


def unseen(every, train):
    marked = every.merge(train, how="left", indicator=True)
    return marked[marked.pop("_merge") == "left_only"]


def figures(result):
    return [number for each in result.values() for number in (each.value, each.low, each.high, each.users)]


@pytest.mark.parametrize("coarse", [False, True])
@pytest.mark.parametrize("convention", [None, "trec_eval"])
def test_embeddings_equal_a_full_sort_without_seen_items(gauge, coarse, convention):
    tables, every, vectors = world(1, coarse=coarse)
    request = {**tables, "metrics": METRICS, "convention": convention}
    expected = gauge.evaluate(**request, recommendations=unseen(every, tables["train"]))
    result = gauge.evaluate(**request, recommendations=recgauge.Embeddings(**vectors))
    assert figures(result) == pytest.approx(figures(expected), rel=1e-12)


def test_cosine_biases_and_candidates_equal_a_full_sort(gauge):
    tables, every, vectors = world(2)
    users, items = (each / np.linalg.norm(each, axis=1)[:, None] for each in (vectors["users"], vectors["items"]))
    biases, candidates = np.random.default_rng(0).normal(0, 0.05, len(items)), vectors["item_ids"][::2]
    every = every.assign(score=(users @ items.T + biases).ravel())
    request = {**tables, "metrics": [*METRICS, "percentile_rank", "catalog_auc"], "repeats_normal": True}
    expected = gauge.evaluate(**request, recommendations=every[every["item"].isin(candidates)])
    model = recgauge.Embeddings(**vectors, similarity="cosine", item_biases=biases, candidates=candidates)
    assert figures(gauge.evaluate(**request, recommendations=model)) == pytest.approx(figures(expected), rel=1e-12)


@pytest.mark.parametrize("named_by", ["user_ids", "list_ids"])
@pytest.mark.parametrize("has_users", [True, False])
def test_each_list_has_a_vector_of_its_own(gauge, named_by, has_users):
    tables, every, vectors = world(3)

    def as_requests(table):
        requests = table.rename(columns={"user": "request"})
        return requests.assign(user=requests["request"] % 7) if has_users else requests

    request = {"test": as_requests(tables["test"]), "list_by": "request", "metrics": ["ndcg@10", "mrr"]}
    expected = gauge.evaluate(**request, recommendations=as_requests(every))
    vectors[named_by] = vectors.pop("user_ids")
    result = gauge.evaluate(**request, recommendations=recgauge.Embeddings(**vectors))
    assert figures(result) == pytest.approx(figures(expected), rel=1e-12)


def test_runs_of_embeddings_are_compared_beside_baselines_and_missing_vectors_are_counted(gauge):
    tables, _, vectors = world(4)
    fewer = {name: values[5:] if name.startswith("user") else values[:1000] for name, values in vectors.items()}
    runs = recgauge.Runs([recgauge.Embeddings(**{**fewer, "users": fewer["users"] + shift}) for shift in (0, 0.1, 0.2)])
    systems = {"whole": recgauge.Embeddings(**vectors), "fewer": runs}
    result = gauge.compare(**tables, recommendations=systems, metrics=["ndcg@10", "mrr"], baselines=True)
    figures_of = {each.code: each.figures for each in result.findings if each.subject == "fewer"}
    assert figures_of["users_without_recommendations"]["users"] == 5
    assert figures_of["items_without_vectors"]["items"] == len(set(tables["test"]["item"]) - set(fewer["item_ids"]))
    assert list(result.systems["popular"]) == ["ndcg@10"]


def test_the_command_ranks_two_files_and_saves_the_lists(cli, tmp_path):
    (tmp_path / "test.csv").write_text("uid,item\nann,b\nbob,b\n")
    (tmp_path / "users.csv").write_text("uid,f1,f2\nann,0,1\nbob,1,0\n")
    (tmp_path / "items.csv").write_text('item,vector\na,"[2, 0]"\nb,"[1, 1]"\n')
    model = f"embeddings:{tmp_path / 'users.csv'},{tmp_path / 'items.csv'}"
    flags = ["--test", tmp_path / "test.csv", "--recommendations", model, "--keep-lists", tmp_path, "-m", "mrr"]
    assert "0.75" in cli("evaluate", *flags, "--json", check=True).stdout
    lists = pd.read_csv(tmp_path / "recommendations.csv")
    assert list(lists.itertuples(index=False)) == [("ann", "b", 1), ("ann", "a", 0), ("bob", "a", 2), ("bob", "b", 1)]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda given: {"users": given["users"][:, 1:]}, "one width"),
        (lambda given: {"items": np.where(np.eye(1500, 7), np.nan, given["items"])}, "holds a NaN"),
        (lambda given: {"user_ids": given["user_ids"][1:]}, "user_ids has 39"),
        (lambda given: {"item_ids": given["item_ids"].clip(max=5 * 10**8)}, "has a vector already"),
        (lambda given: {"user_ids": np.arange(40)}, "not a model's own indices"),
        (lambda given: {"similarity": "euclidean"}, "dot or cosine"),
    ],
)
def test_faulty_embeddings_are_refused(gauge, change, words):
    tables, _, vectors = world(5)
    with pytest.raises(recgauge.InvalidInput, match=words):
        gauge.evaluate(**tables, recommendations=recgauge.Embeddings(**vectors | change(vectors)), metrics="ndcg@10")


def test_a_metric_of_the_whole_ranking_warns_of_lists_that_hold_only_its_top(gauge):
    tables, every, _ = world(6)
    top = every.sort_values("score", ascending=False).groupby("user").head(10)
    for lists, fires in ((top, True), (every, False)):
        result = gauge.evaluate(test=tables["test"], recommendations=lists, metrics="catalog_auc")
        assert ("partial_ranking" not in result.passed) == fires


@pytest.mark.parametrize("similarity", ["dot", "cosine"])
def test_the_shortest_vectors_that_are_taken_rank_as_they_do_at_full_size(gauge, similarity):
    random = np.random.default_rng(0)
    users, items = random.normal(size=(50, 4)), random.normal(size=(3000, 4))
    scores = users @ items.T / (np.linalg.norm(items, axis=1) if similarity == "cosine" else 1)
    best = {"user": np.repeat(np.arange(50), 150), "item": np.argsort(-scores)[:, :150].ravel()}
    ids = {"user_ids": np.arange(50), "item_ids": np.arange(3000)}
    model = recgauge.Embeddings(users=users * 1e-98, items=items * 1e-98, **ids, similarity=similarity)
    result = gauge.evaluate(test=best, recommendations=model, metrics=["recall@150", "catalog_auc"])
    assert [each.value for each in result.values()] == pytest.approx([1, 1], rel=1e-12)


@pytest.mark.parametrize("side", ["users", "items"])
@pytest.mark.parametrize("scale", [1e-102, 1e-162, 1e-320])
def test_a_vector_whose_products_could_underflow_is_refused_by_its_row(gauge, side, scale):
    tables, _, vectors = world(4)
    vectors[side][1] = 0
    vectors[side][2] *= scale
    with pytest.raises(recgauge.InvalidInput, match=r"row 3: the vector is shorter than 1e-100\. Rescale"):
        gauge.evaluate(**tables, recommendations=recgauge.Embeddings(**vectors), metrics="ndcg@10")
