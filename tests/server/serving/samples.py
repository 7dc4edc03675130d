"""Valid requests of every RPC, as another language would build them."""

from google.protobuf import message_factory

from recgauge.v1 import service_pb2

METHODS = service_pb2.DESCRIPTOR.services_by_name["EvaluationService"].methods_by_name


def request_type(method):
    return message_factory.GetMessageClass(METHODS[method].input_type)


def call(stub, method, *requests, timeout=120):
    """The reply, or the list of them."""
    sent = iter(requests) if METHODS[method].client_streaming else requests[0]
    reply = getattr(stub, method)(sent, timeout=timeout)
    return list(reply) if METHODS[method].server_streaming else reply


def table(**columns):
    forms = {str: "texts", int: "integers", float: "numbers"}
    return {"columns": [{"name": name, forms[type(values[0])]: values} for name, values in columns.items()]}


def events(shift, **more):
    """Six users with four items each."""
    return table(
        user=[f"u{row // 4}" for row in range(24)],
        item=[(row // 4 + 2 * (row % 4) + shift) % 9 for row in range(24)],
        **{name: [value(row) for row in range(24)] for name, value in more.items()},
    )


TRAIN = events(0, rating=lambda row: 1.0 + row * 7 % 5, timestamp=lambda row: 1_600_000_000 + row * 7 % 24 * 9000)
TEST = events(1, rating=lambda row: 1.0 + row * 3 % 5, timestamp=lambda row: 1_700_000_000 + row)
LISTS = [events(shift, score=lambda row: row * 5 % 7 / 7) for shift in (3, 5)]
PREDICTIONS = [events(1, prediction=lambda row, step=step: 1 + row * step % 9 / 2) for step in (2, 5)]
USERS = table(user=[f"u{user}" for user in range(6)], country=["fr", "de"] * 3)
ITEMS = table(item=range(9), categories=["a|b", "b", "c"] * 3, value=[1.5, 2.0, 0.0] * 3)
LOG = table(
    user=range(40),
    group=["A", "B"] * 20,
    click=[row % 3 % 2 for row in range(40)],
    spend=[1.0 + row * 7 % 11 for row in range(40)],
    before=[row * 5 % 13 / 2 for row in range(40)],
)
SHARED = {"test": TEST, "train": TRAIN, "users": USERS, "items": ITEMS, "target_items": ["3"]}
OUTPUTS = [
    {
        "recommendations": LISTS[at],
        "predictions": PREDICTIONS[at],
        "perturbed_recommendations": LISTS[1 - at],
        "perturbed_predictions": PREDICTIONS[1 - at],
    }
    for at in (0, 1)
]


def valid_requests(upload_id):
    """Each RPC's, by name. `upload_id` is of TRAIN."""
    systems = [{"name": name, **output} for name, output in zip("ab", OUTPUTS, strict=True)]
    scores = [
        {"name": str(n), "scores": table(user=range(6), x=[row * n % 5 / 4 for row in range(6)])} for n in (1, 2, 3)
    ]
    sums = table(group=["A", "B"], count=[100, 120], mean=[0.5, 0.6], variance=[0.2, 0.3])
    outcomes = ["click", "ratio(click, spend)", "median(spend)", "mean(spend, cuped=before)"]
    strategies = [
        "random",
        "user_stratified",
        "k_fold",
        "leave_last",
        "temporal",
        "rolling",
        "new_users",
        "prequential",
    ]
    fields = {
        "Evaluate": [
            {**SHARED, **OUTPUTS[0], "metrics": ["ndcg@3", "rmse", "rank_stability@2"], "segment_by": ["country"]},
            {**SHARED, **OUTPUTS[0], "baselines": True, "per_user": True},
            {"test": {"upload_id": upload_id}, "recommendations": LISTS[0]},
            {"predictions": table(prediction=[0.1, 0.9, 0.4, 0.7], rating=[0, 1, 1, 0]), "metrics": ["auc", "brier"]},
        ],
        "Compare": [
            {"metrics": ["ndcg@3", "mae"], "offline": {**SHARED, "systems": systems, "segment_by": ["country"]}},
            {"metrics": ["x"], "offline": {"systems": scores, "method": "randomisation"}},
            {"metrics": outcomes, "experiment": {"log": LOG, "assignment": "random"}},
            {"experiment": {"aggregates": sums, "assignment": "random"}},
            {"plan": {"rate": 0.1, "relative_difference": 0.1}},
            {"plan": {"standard_deviation": 2, "mean": 5, "users": 1000}},
        ],
        "Split": [{"interactions": TRAIN, "strategy": strategy} for strategy in strategies],
        "Simulate": [{"users": 20, "items": 12, "rows_per_user": 4}],
        "Perturb": [
            {"train": TRAIN, "test": TEST, "kind": "average", "target_items": ["3"], "profiles": 2},
            {"train": TRAIN, "kind": "bandwagon", "target_items": ["3"], "fillers": 2, "popular_items": 2},
            {"train": TRAIN, "kind": "noise", "noise": 0.5},
            {"train": TRAIN, "kind": "drop", "fraction": 0.2},
        ],
        "Upload": [{**TRAIN, "last": True}, {"file": {"content": b"user,item\n1,2\n"}, "last": True}],
        "Download": [{"upload_id": upload_id, "format": form} for form in ("", "csv", "parquet")],
    }
    return {method: [request_type(method)(**each) for each in fields.get(method, [{}])] for method in METHODS}
