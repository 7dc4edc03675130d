"""Seeded requests on small, awkward tables. Each table is a file or a folder, which may be sent or named."""

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

IDS = {
    "whole": lambda ids: ids,
    "float": lambda ids: ids.astype(float),
    "digits": lambda ids: ids.astype(str),
    "coded": lambda ids: pa.array(ids.astype(str)).dictionary_encode(),
    "mixed": lambda ids: pa.array([f"{n}.0" if n % 5 == 1 else f"x{n}" if n % 5 == 0 else str(n) for n in ids], "str"),
}
TIMES = {
    "seconds": lambda days: days.astype("M8[s]").astype(int),
    "float": lambda days: days.astype("M8[s]").astype(int) + 0.5,
    "small": lambda days: days.astype(int) - 19700,
    "stamp": lambda days: days.astype("M8[ms]"),
    "zoned": lambda days: pa.array(days.astype("M8[us]"), pa.timestamp("us", "UTC")),
    "date": lambda days: days,
    "iso": lambda days: days.astype(str),
    "day first": lambda days: pa.array([f"{day:%d/%m/%Y}" for day in days.tolist()], "str"),
    "month first": lambda days: pa.array([f"{day:%m/%d/%Y}" for day in days.tolist()], "str"),
    "digits": lambda days: pa.array([f"{n}" if n % 9 else f"{n}.5" for n in days.astype(int)], "str"),
}
OF_LISTS = [
    *("ndcg@3", "map(no_list=skip)@3", "mrr", "precision(relevant=1)@2", "recall(exclude_seen=true)@3", "gini@3"),
    *("ndcg(ties=id_descending_numeric)@3", "novelty@3", "diversity(source=cooccurrence)@3", "diversity@3"),
    "serendipity@3",
]
OF_PAIRS = ["rmse", "mae(average=user)", "rmse(average=item)", "auc(positive=1)", "auc(positive=3)", "nmae", "spearman"]
SPLITS = [
    ("random", {"test_fraction": 0.4}),
    ("random", {"validation_fraction": 0.2, "min_user_rows": 2, "min_item_rows": 2}),
    ("user_stratified", {"n": 1, "drop_repeats": True}),
    ("k_fold", {"folds": 2, "stratified": True}),
    ("k_fold", {"folds": 3}),
    ("leave_last", {"drop_cold_items": True}),
    ("temporal", {"test_fraction": 0.3, "validation_fraction": 0.2}),
    ("temporal", {"at": "2024-01-09", "drop_cold_users": True}),
    ("rolling", {"folds": 2}),
    ("rolling", {"folds": 2, "window": "3d", "gap": "1d"}),
    ("new_users", {"history": 1, "test_fraction": 0.4}),
    ("new_users", {"folds": 2}),
    ("prequential", {"n": 2}),
    ("prequential", {"new_users": True, "test_fraction": 0.4}),
]


class Draw:
    def __init__(self, seed, folder):
        self.random, self.folder = np.random.default_rng(seed), folder
        self.users, self.time = self.one([1, 3, 8, 20]), self.one(list(TIMES))
        self.ids = self.one([["whole"], ["whole", "float", "digits", "coded"], ["mixed"]])
        self.scale = self.one([[0, 1], [1, 2, 3, 4, 5], [0] * 5 + [1] * 5 + [4.5]])
        folder.mkdir()

    def one(self, choices):
        return choices[self.random.integers(len(choices))]

    def chance(self, share):
        return bool(self.random.random() < share)

    def some(self, choices):
        return list(dict.fromkeys(self.one(choices) for _ in range(3)))

    def pairs(self, sizes=(0, 2, 10, 25, 25, 40, 40, 40)):
        return np.divmod(self.random.permutation(self.users * 9)[: self.one(sizes)], 9)

    def table(self, user, item, **more):
        return pa.table({"user": IDS[self.one(self.ids)](user), "item": IDS[self.one(self.ids)](item), **more})

    def events(self, user, item):
        more = {"rating": self.random.choice(self.scale, len(user))}
        if self.chance(0.9):
            days = np.datetime64("2024-01-01") + self.random.integers(14, size=len(user))
            more["timestamp"] = TIMES[self.time if self.chance(0.8) else self.one(list(TIMES))](days)
        if self.chance(0.03):
            more["rating"] = pa.array(more["rating"], mask=self.random.random(len(user)) < 0.1)
        return self.table(user, item, **more)

    def lists(self):
        user, item = self.pairs()
        if self.chance(0.3) and len(user):
            owners = np.unique(user)
            cells = [IDS[self.ids[0]](item[user == owner]).tolist() for owner in owners]
            cells = [None if at % 4 == 3 else cell for at, cell in enumerate(cells)]
            cells = cells if self.chance(0.5) else [cell and str(cell) for cell in cells]
            return pa.table({"user": IDS[self.ids[0]](owners), self.one(["item", "items"]): cells})
        order = {name: self.random.integers(1, 5, len(user)) for name in self.one([[], ["rank"], ["score"]])}
        return self.table(user, item, **order)

    def predictions(self, user, item):
        values = self.random.random(len(user)).round(1) * max(self.scale)
        return self.table(user, item, prediction=pa.array(values, mask=self.random.random(len(user)) < 0.1))

    def in_folds(self, table):
        return table.append_column("fold", [self.random.choice([1, 2, 10], len(table))])

    def stored(self, table, forms=("file", "folder", "folder", "hive", "csv")):
        path, form = self.folder / str(len(list(self.folder.iterdir()))), self.one(forms)
        if form == "csv" and not any(pa.types.is_nested(kind) for kind in table.schema.types):
            pyarrow.csv.write_csv(table, path := path.with_suffix(".csv"))
        elif form == "hive" and len(table) and (keys := {"fold", "rating"} & set(table.column_names)):
            pq.write_to_dataset(table, path, partition_cols=[min(keys)], basename_template="part-{i}.parquet")
        elif form == "folder":
            path.mkdir()
            cuts = np.sort(self.random.integers(len(table) + 1, size=2))
            for number, rows in enumerate(np.split(np.arange(len(table)), cuts)):
                pq.write_table(self.varied(table.take(rows)), path / f"part-{number}.parquet", row_group_size=7)
        else:
            pq.write_table(table, path := path.with_suffix(".parquet"))
        return path

    def varied(self, part):
        """As another writer might have saved it."""
        narrower = {pa.int64(): pa.int32(), pa.string(): pa.large_string()}
        if self.chance(0.3):
            part = part.cast(pa.schema([(field.name, narrower.get(field.type, field.type)) for field in part.schema]))
        return part.select(part.column_names[::-1]) if self.chance(0.2) else part


def scoring(draw):
    """The name of the call, its tables as paths, and its options."""
    tested, trained, is_folded = draw.pairs((1, 10, 25, 40, 40)), draw.pairs(), draw.chance(0.25)
    tables = {"test": draw.events(*tested), "train": draw.events(*trained)}
    systems = draw.one([[""], [""], ["a", "b"], ["a", "b", "c"]])
    if draw.chance(0.5):
        kind, metrics = "recommendations", draw.some(OF_LISTS)
        outputs = [draw.lists() for _ in range(3)]
        tables |= {"baseline": draw.lists()} if draw.chance(0.4) else {}
    else:
        kind, metrics = "predictions", draw.some(OF_PAIRS)
        outputs = [draw.predictions(*tested) for _ in range(3)]
        if draw.chance(0.5):
            absent = draw.one([[], ["user"], ["item"], ["user", "item"]])
            outputs = [each.append_column("rating", tables["test"]["rating"]).drop_columns(absent) for each in outputs]
            if draw.chance(0.7):
                del tables["test"]
    if is_folded:
        tables = {name: draw.in_folds(table) if name != "baseline" else table for name, table in tables.items()}
        if "test" not in tables:
            fold = draw.in_folds(outputs[0])["fold"]
            outputs = [each.append_column("fold", fold) for each in outputs]
    if systems == [""] and draw.chance(0.3):
        tables[f"perturbed_{kind}"] = outputs[1]
    paths = {name: draw.stored(table) for name, table in tables.items()}
    stored = {name: draw.stored(each, ("file", "folder", "csv")) for name, each in zip(systems, outputs, strict=False)}
    paths[kind] = stored.get("", stored)
    options = {"metrics": metrics if draw.chance(0.8) else [], "baselines": draw.chance(0.4)}
    options["items"] = {"item": IDS[draw.ids[0]](np.arange(11)), "categories": list("abcabcabcab")}
    if draw.chance(0.3):
        everyone = np.arange(1, draw.users + 3)
        options |= {"users": {"user": IDS[draw.ids[0]](everyone), "side": everyone % 2}, "segment_by": "side"}
    return ("evaluate", paths, {**options, "per_user": True}) if systems == [""] else ("compare", paths, options)


def splitting(draw):
    """The log as a path, and the options."""
    user, item = (np.tile(ids, 2) for ids in draw.pairs((5, 20, 30)))
    strategy, options = draw.one(SPLITS)
    return draw.stored(draw.events(user, item), ("file", "folder", "hive")), {"strategy": strategy, **options}
