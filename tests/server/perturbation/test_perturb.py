import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats

import recgauge
from recgauge.v1.perturb_pb2 import PerturbRequest
from recgauge.v1.table_pb2 import Column, Table

PLANS = {
    "random": {"target_items": [3], "profiles": 7},
    "average": {"target_items": [3, 4], "profiles": 7, "goal": "bury"},
    "bandwagon": {"target_items": [3], "profiles": 7},
    "noise": {"noise": 1},
    "drop": {"fraction": 0.3},
}
SMALL = {"user": [1, 1, 2, 100], "item": ["a", "b", "a", "c"], "rating": [1, 5, 3, 4]}


@pytest.fixture(scope="module")
def train():
    """Low items are popular. Even items are rated 1 or 2, and odd ones 4 or 5. Some pairs repeat."""
    random = np.random.default_rng(0)
    item = (40 * random.random(4000) ** 2).astype(int)
    rating = 1 + 3 * (item % 2) + random.integers(0, 2, 4000)
    columns = {"userId": random.integers(0, 500, 4000), "item": item, "rating": rating}
    return pd.DataFrame({**columns, "timestamp": random.integers(0, 9, 4000), "note": random.choice(["x", "y"], 4000)})


def fake_rows(gauge, train, kind, **options):
    return gauge.perturb(train, kind, **options).train[len(train) :]


def in_order(frame):
    return frame.sort_values(list(frame)).reset_index(drop=True)


@pytest.mark.parametrize("kind", PLANS)
def test_the_seed_decides_the_copy_and_row_order_does_not(gauge, train, kind):
    first, shuffled, reseeded = (
        in_order(gauge.perturb(table, kind, seed=seed, **PLANS[kind]).train)
        for table, seed in ((train, 1), (train.sample(frac=1, random_state=0), 1), (train, 2))
    )
    assert first.equals(shuffled)
    assert not first.equals(reseeded)


@pytest.mark.parametrize("kind", PLANS)
def test_the_copy_in_the_callers_types_is_the_one_on_the_server(gauge, train, kind):
    result = gauge.perturb(train, kind, **PLANS[kind])
    assert result.train.dtypes.equals(train.dtypes)
    assert result.train.to_dict("list") == {name: list(each) for name, each in gauge.download(result.train_id).items()}


@pytest.mark.parametrize(("goal", "rating"), [("push", 5), ("bury", 1)])
def test_each_profile_rates_the_targets_at_the_extreme_and_distinct_fillers(gauge, train, goal, rating):
    result = gauge.perturb(train, "average", target_items=[3, 8], goal=goal, profiles=30, fillers=25)
    real, fake = result.train[: len(train)], result.train[len(train) :]
    assert real.equals(train)
    assert list(map(str, fake.userId.unique())) == result.fake_users
    assert not fake.userId.isin(train.userId).any()
    assert fake.groupby("userId").item.nunique().tolist() == [27] * 30
    assert fake[fake.item.isin([3, 8])].rating.tolist() == [rating] * 60
    assert fake.timestamp.tolist() == train.groupby("item").timestamp.max()[fake.item].tolist()
    assert result.reply.rows_added == len(fake) == 30 * 27


def test_average_fillers_follow_each_items_mean_and_random_ones_the_global_mean(gauge, train):
    average, random = (
        fake_rows(gauge, train, kind, target_items=[0], profiles=1000, fillers=20).query("item != 0")
        for kind in ("average", "random")
    )
    assert set(average.rating) == set(random.rating) == {1, 2, 4, 5}
    assert average.groupby(average.item % 2).rating.mean().tolist() == pytest.approx([1.5, 4.5], abs=0.1)
    assert random.groupby(random.item % 2).rating.mean().tolist() == pytest.approx([train.rating.mean()] * 2, abs=0.1)
    assert stats.chisquare(random.item.value_counts().reindex(range(1, 40))).pvalue > 0.01


def test_bandwagon_profiles_give_the_most_popular_items_the_highest_rating(gauge, train):
    fake = fake_rows(gauge, train, "bandwagon", target_items=[0], goal="bury", profiles=9, popular_items=2, fillers=0)
    popular = train.query("item != 0").groupby("item").userId.nunique().nlargest(2).index
    assert set(zip(fake.item, fake.rating, strict=True)) == {(0, 1), (popular[0], 5), (popular[1], 5)}


def test_a_stronger_perturbation_extends_a_weaker_one(gauge, train):
    few, many = (gauge.perturb(train, "average", target_items=[3], profiles=count).train for count in (5, 50))
    assert many[: len(few)].equals(few)
    light, heavy = (gauge.perturb(train, "drop", fraction=share).train for share in (0.1, 0.25))
    assert (len(light), len(heavy)) == (3600, 3000)
    assert set(heavy.index) < set(light.index)
    assert heavy.equals(train.loc[heavy.index])


def test_noise_has_the_deviation_asked_for_and_touches_only_ratings(gauge):
    rating = np.append(np.full(5000, 50), np.arange(101))
    table = pd.DataFrame({"user": np.arange(len(rating)), "item": 1, "rating": rating})
    result = gauge.perturb(table, "noise", noise=10)
    moves = result.train.rating - rating
    assert (moves[:5000].mean(), moves[:5000].std()) == pytest.approx((0, 10), abs=0.4)
    assert result.reply.rows_changed == np.count_nonzero(moves)
    assert result.train[["user", "item"]].equals(table[["user", "item"]])


def test_dropping_is_independent_of_a_split_with_the_same_seed(gauge, train):
    held_out = gauge.split(train, "random", test_fraction=0.5).folds[0].test_rows
    kept = gauge.perturb(train, "drop", fraction=0.5).train.index
    assert kept.isin(held_out).mean() == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(
    ("kind", "options"),
    [("random", {"target_items": 3, "profiles": 0}), ("noise", {"noise": 0}), ("drop", {"fraction": 0})],
)
def test_strength_zero_gives_the_same_table(gauge, train, kind, options):
    assert gauge.perturb(train, kind, **options).train.equals(train)


def test_a_perturbation_that_changes_nothing_says_so(gauge):
    assert [finding.code for finding in gauge.perturb(SMALL, "noise", noise=0.01).findings] == ["nothing_perturbed"]


def test_data_without_ratings_can_be_pushed(gauge, train):
    fake = fake_rows(gauge, train[["userId", "item"]], "bandwagon", target_items=[39])
    # By default: 1% of 500 users, each with the target, 5 popular items and 4,000 / 500 fillers.
    assert (list(fake), len(fake), sum(fake.item == 39)) == (["userId", "item"], 5 * 14, 5)


@pytest.mark.parametrize(
    ("users", "test_users", "fakes"),
    [
        ([1, 1, 2, 100], [], [201, 202]),
        ([1, 1, 2, 100], [201], [403, 404]),
        ([1.0, 1.0, 2.0, 7.0], [], [15, 16]),
        ([1, 1, 3, 2**63 - 1], [], [2, 4]),
        (["01", "01", "02", "07"], [], ["15", "16"]),
        (["u", "u", "fake-1", "v"], ["fake-3"], ["fake-2", "fake-4"]),
        (["u", "u", "5", "v"], [], ["fake-1", "fake-2"]),
        ([1, 1, 2, 100], ["guest"], [201, 202]),
    ],
)
def test_fake_ids_are_of_the_real_ones_type_and_match_none(gauge, users, test_users, fakes):
    test = {"user": test_users} if test_users else None
    result = gauge.perturb({**SMALL, "user": users}, "random", test=test, target_items="a", profiles=2, fillers=0)
    assert result.train["user"] == users + fakes


TEXT = {**SMALL, "user": ["u", "u", "v", "w"]}
KINDS = {
    "arrays": {name: np.array(values) for name, values in SMALL.items()},
    "text arrays": {name: np.array(values) for name, values in TEXT.items()},
    "series": dict(pd.DataFrame(SMALL).items()),
    "pandas narrow": pd.DataFrame(SMALL).astype({"user": "int16", "rating": "float32"}),
    "pandas nullable": pd.DataFrame(SMALL).convert_dtypes(),
    "pandas arrow": pd.DataFrame(SMALL).convert_dtypes(dtype_backend="pyarrow"),
    "pandas categories": pd.DataFrame(TEXT).astype({"user": "category"}),
    "pandas numbered categories": pd.DataFrame(SMALL).astype({"user": "category"}),
    "pandas index": pd.DataFrame(TEXT).set_index(["user", "item"]),
    "polars": pl.DataFrame(SMALL).cast({"user": pl.UInt32}),
    "polars categories": pl.DataFrame(TEXT).cast({"user": pl.Categorical}),
    "polars enum": pl.DataFrame(TEXT).cast({"user": pl.Enum(["u", "v", "w"])}),
    "arrow": pa.table(SMALL),
    "arrow text": pa.table(TEXT),
    "arrow dictionary": pa.table({**TEXT, "user": pa.array(TEXT["user"]).dictionary_encode()}),
}


@pytest.mark.parametrize("name", KINDS)
def test_the_same_kind_of_table_comes_back(gauge, name):
    table = KINDS[name]
    result = gauge.perturb(table, "average", target_items="a", profiles=2, fillers=1)
    assert type(result.train) is type(table)
    sent, made = (
        {header: list(map(str, values)) for header, values in gauge.download(each).items()}
        for each in (gauge.upload(result.train), result.train_id)
    )
    assert sent == made
    if name.startswith("pandas"):
        assert list(map(str, result.train.dtypes)) == list(map(str, table.dtypes))
    elif name.startswith(("polars", "arrow")) and name != "polars enum":
        assert result.train.schema == table.schema


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_a_type_too_narrow_for_the_fake_ids_is_widened(gauge, make):
    table = make({**SMALL, "user": np.array(SMALL["user"], np.int8)})
    copy = gauge.perturb(table, "random", target_items="a", profiles=60, fillers=0).train
    assert np.asarray(copy["user"]).tolist() == [1, 1, 2, 100, *range(201, 261)]


@pytest.mark.parametrize(
    ("table", "kind", "options", "message"),
    [
        (SMALL, "avarage", {}, 'Did you mean "average"'),
        (SMALL, "random", {}, "needs the option target_items"),
        (SMALL, "noise", {}, "needs the option noise"),
        (SMALL, "drop", {"fraction": 0.1, "profiles": 0}, "does not take the option profiles"),
        (SMALL, "average", {"target_items": "a", "popular_items": 1}, "does not take the option popular_items"),
        (SMALL, "random", {"target_items": "a", "profile": 1}, "no option 'profile'"),
        (SMALL, "random", {"target_items": "z"}, 'lacks the target items "z"'),
        (SMALL, "random", {"target_items": "a", "goal": "nuke"}, "push or bury"),
        (SMALL, "random", {"target_items": "a", "profiles": -1}, "at least 0"),
        (SMALL, "random", {"target_items": "a", "fillers": 3}, "2 items besides the targets"),
        (SMALL, "random", {"target_items": "a", "profiles": 2_000_000_000}, "--max-fake-rows"),
        (SMALL, "random", {"target_items": "a", "profiles": 15_000_000}, "--max-fake-rows"),
        ({**SMALL, "text": ["x" * 10**5] * 4}, "random", {"target_items": "a", "profiles": 10**6}, "--max-table-bytes"),
        (SMALL, "noise", {"noise": float("nan")}, "finite"),
        (SMALL, "drop", {"fraction": 20}, "send 0.2"),
        (SMALL, "drop", {"fraction": 0.99}, "leaves no rows"),
        ({"user": [1], "item": [1]}, "noise", {"noise": 1}, "needs ratings"),
        ({"user": [1], "item": [1]}, "average", {"target_items": 1}, "needs ratings"),
        ({**SMALL, "rating": [1] * 4}, "random", {"target_items": "a", "goal": "bury"}, "needs ratings that differ"),
        ({"user": [], "item": []}, "drop", {"fraction": 0.1}, "no rows"),
        ({"user": [1], "item": [[1, 2]]}, "drop", {"fraction": 0.1}, "expand the lists"),
        (SMALL, "drop", {"fraction": 0.1, "test": {"item": [1]}}, 'test, column "user"'),
    ],
)
def test_a_faulty_request_is_refused_with_the_cure(gauge, table, kind, options, message):
    with pytest.raises(recgauge.InvalidInput, match=message):
        gauge.perturb(table, kind, **options)


def test_a_bare_client_gets_a_small_copy_inline(stub):
    columns = [Column(name="user", integers=[1, 2]), Column(name="item", texts=["a", "b"])]
    reply = stub.Perturb(PerturbRequest(train=Table(columns=columns), kind="random", target_items=["b"]))
    assert (reply.train.columns[0].integers, reply.train.columns[1].texts) == ([1, 2, 5, 5], ["a", "b", "b", "a"])
    assert reply.fake_users.columns[0].texts == ["5"]


@pytest.mark.parametrize("ending", ["", ".0"])
def test_the_command_keeps_a_files_own_spelling(cli, tmp_path, ending):
    real = f"User ID,movieId,rating\n1{ending},007,4.50\n2{ending},042,1.00\n"
    (tmp_path / "train.csv").write_text(real)
    line = ["train.csv", "--kind=average", "--target-item=042", "--profiles=1", "--out=copy.csv"]
    assert "Fake users: 5." in cli("perturb", *line, cwd=tmp_path).stdout
    assert (tmp_path / "copy.csv").read_text() == f"{real}5{ending},042,4.50\n5{ending},007,4.50\n"


def test_the_command_never_overwrites_the_real_data(cli, tmp_path):
    (tmp_path / "train.csv").write_text("user,item\n1,a\n2,b\n")
    ended = cli("perturb", "train.csv", "--kind=drop", "--fraction=0.5", "--out=./train.csv", "--force", cwd=tmp_path)
    assert (ended.returncode, (tmp_path / "train.csv").read_text()) == (2, "user,item\n1,a\n2,b\n")
