"""Requests that draw advice about an option, each with the change that follows the advice."""

from dataclasses import dataclass

from tests.cures.doors import Text, table


@dataclass(frozen=True)
class Case:
    """A request, words of the advice that it draws, and the cure."""

    call: str
    arguments: dict
    advice: str
    cure: dict
    """The arguments to set. None leaves one out."""
    finding: str = ""
    """The code of the finding that gives the advice. Without one, a refusal gives it."""


USERS = [f"u{number * 37 % 1009}" for number in range(40)]
ROWS = [(user, f"i{(at * 7 + turn * 3) % 23}", turn) for at, user in enumerate(USERS) for turn in range(3 + at % 3)]
PAIRS = table("user,item", [row[:2] for row in ROWS])
DAILY = table("user,item,timestamp", [(user, item, f"2024-03-{1 + turn:02}") for user, item, turn in ROWS])
RATED = table("user,item,rating", [(user, item, 1 + turn) for user, item, turn in ROWS])
CLICKED = table("user,item,rating", [(user, item, turn % 2) for user, item, turn in ROWS])
RANKED = table("user,item,rank", [(user, item, 1 + turn) for user, item, turn in ROWS])
PREDICTED = table("user,item,prediction", [(user, item, turn / 5) for user, item, turn in ROWS])
HEADLESS = Text(RANKED.content.partition("\n")[2].replace("u", "").replace("i", ""))
RETURNING = table("user,item,timestamp", [(user, "i1", 100 * turn + at) for at, (user, _, turn) in enumerate(ROWS)])
COLUMNS = ["user", "item", "rank"]
TIED = table("user,item,timestamp", [(user, item, min(turn, 3)) for user, item, turn in ROWS])
AT_ONCE = table("user,item,timestamp", [(user, item, 5) for user, item, _ in ROWS])
UNSURE_DATES = table("user,item,timestamp", [(user, item, f"0{1 + turn}/07/2024") for user, item, turn in ROWS])
WHEN = table("user,item,seen_on", ROWS)
ONE_LATE = Text(DAILY.content + "u0,i99,2024-04-30\n")
LATIN = Text("user,item\nZoë,a\nZoë,b\nBjörn,a\nBjörn,c\nZoë,c\n".encode("cp1252"))
UNSURE_MARK = Text("user;item;rating\n" + "".join(f"{user};{item};1.{turn}00\n" for user, item, turn in ROWS))


def _splitting(call):
    """The advice of a split, which `demo` passes on."""

    def case(log, strategy, advice, cure, finding="", **options):
        return Case(call, {"interactions": log, "strategy": strategy, **options}, advice, cure, finding)

    return [
        case(PAIRS, "leave_last", '--order rows or order="rows"', {"order": "rows"}),
        case(PAIRS, "temporal", "such as user_stratified", {"strategy": "user_stratified"}),
        case(WHEN, "temporal", "--column timestamp=NAME", {"columns": {"timestamp": "seen_on"}}),
        case(AT_ONCE, "temporal", "such as user_stratified", {"strategy": "user_stratified"}),
        case(PAIRS, "randon", 'Did you mean "random"', {"strategy": "random"}),
        case(DAILY, "temporal", "Set at to a time between them", {"at": "2024-03-03"}, at="2025-01-01"),
        case(DAILY, "temporal", "Write it as 2024-03-31", {"at": "2024-03-03"}, at=3),
        case(DAILY, "temporal", "Leave out one of them", {"at": None}, at=3, order="rows"),
        case(DAILY, "leave_last", "leave it out", {"order": None}, order="time"),
        case(DAILY, "leave_last", "test_fraction or n, not both", {"n": None}, n=1, test_fraction=0.3),
        case(PAIRS, "random", "own options are test_fraction", {"n": None, "test_fraction": 0.1}, n=1),
        case(PAIRS, "random", "For 20%, send 0.2", {"test_fraction": 0.2}, test_fraction=20),
        case(PAIRS, "random", "Change it", {"test_fraction": 0.2}, test_fraction=0.0001),
        case(PAIRS, "random", "Lower one", {"test_fraction": 0.1}, test_fraction=0.6, validation_fraction=0.5),
        case(PAIRS, "random", "Lower them", {"min_user_rows": 4}, min_user_rows=50),
        case(RETURNING, "temporal", "declare repeats_normal", {"repeats_normal": True}, "train_test_overlap"),
        case(DAILY, "leave_last", "A temporal or rolling split", {"strategy": "temporal"}, "future_leakage"),
        case(TIED, "leave_last", "or a temporal split", {"strategy": "temporal"}, "tied_timestamps"),
        case(LATIN, "random", "--encoding NAME", {"interactions": LATIN.read(encoding="cp1252")}),
        case(UNSURE_DATES, "temporal", "--date-order", {"interactions": UNSURE_DATES.read(date_order="day_first")}),
        case(HEADLESS, "random", "--header interactions=", {"interactions": HEADLESS.read(header=COLUMNS)}),
        case(PAIRS.read(header=["a", "b"]), "random", "Drop the option header", {"interactions": PAIRS}),
    ]


def _scoring(call):
    """The advice of scoring, which `evaluate` and `compare` share."""

    def for_call(arguments):
        """In a comparison, a model's output is the second of two systems."""
        if call == "evaluate":
            return arguments
        firsts = {"recommendations": RANKED, "predictions": PREDICTED}
        outputs = {kind: {"old": firsts[kind], "new": arguments[kind]} for kind in firsts if kind in arguments}
        return {**arguments, **outputs}

    def lists(advice, cure, finding="", **changes):
        usual = {"test": PAIRS, "recommendations": RANKED, "metrics": ["ndcg@3"]}
        return Case(call, for_call({**usual, **changes}), advice, for_call(cure), finding)

    def predictions(advice, cure, finding="", **changes):
        usual = {"test": RATED, "predictions": PREDICTED, "metrics": ["rmse"]}
        return Case(call, for_call({**usual, **changes}), advice, for_call(cure), finding)

    own_name = "new" if call == "compare" else "recommendations"
    renamed = table("household,item", [row[:2] for row in ROWS])
    unranked = table("user,item,strength", ROWS)
    signed = table("item,x,y", [(f"i{item}", item - 9, 1) for item in range(23)])
    countries = table("user,country", [(user, "fr" if at % 2 else "pe") for at, user in enumerate(USERS)])
    two_users = table("user_id,customer_id,item", [(user, user, item) for user, item, _ in ROWS])
    odd = table("user,item,rating", [(user, item, 1 + turn * 0.125) for user, item, turn in ROWS])
    seen = "seen_items_recommended"
    return [
        lists("--column user=NAME", {"columns": {"user": "household"}}, test=renamed),
        lists("Choose one: columns=", {"columns": {"user": "user_id"}}, test=two_users),
        lists(f"--header {own_name}=", {"recommendations": HEADLESS.read(header=COLUMNS)}, recommendations=HEADLESS),
        lists("--column score=NAME", {"columns": {"score": "strength"}}, "ordered_by_row", recommendations=unranked),
        lists("ndcg(relevant=1)@10", {"metrics": ["ndcg(relevant=1)@10"]}, "zeros_count_as_relevant", test=CLICKED),
        lists("ndcg(exclude_seen=true)@10", {"metrics": ["ndcg(exclude_seen=true)@10"]}, seen, train=PAIRS),
        lists("declare repeats_normal", {"repeats_normal": True}, seen, train=PAIRS),
        lists("declare repeats_normal", {"repeats_normal": True}, "train_test_overlap", train=PAIRS),
        lists("-m A -m B", {"metrics": ["ndcg@3", "recall@3"]}, metrics=["ndcg@3,recall@3"]),
        lists('Did you mean "precision"', {"metrics": ["precision@3"]}, metrics=["precission@3"]),
        lists("or drop the option", {"metrics": ["ndcg@3"]}, metrics=["ndcg(relevant=4)@3"]),
        lists('Did you mean "rectools"', {"convention": "rectools"}, convention="rectool"),
        lists("For 95%, send 0.95", {"confidence": 0.95}, confidence=95),
        lists("needs target_items", {"target_items": ["i3"]}, metrics=["target_hit_ratio@3"]),
        lists("train: ", {"train": PAIRS}, metrics=["novelty@3"]),
        lists("users: segments need this table", {"users": countries}, segment_by=["country"]),
        lists(
            "Use distance=cosine",
            {"metrics": ["diversity(distance=cosine)@3"]},
            metrics=["diversity(distance=jaccard)@3"],
            items=signed,
        ),
        predictions("Leave out the @k", {"metrics": ["rmse"]}, metrics=["rmse@3"]),
        predictions("(positive=4)", {"metrics": ["auc(positive=4)"]}, metrics=["auc"]),
        predictions("step=...", {"metrics": ["exact_match(step=0.125)"]}, metrics=["exact_match"], test=odd),
        predictions("Correct min or max", {"metrics": ["nmae(min=1,max=5)"]}, metrics=["nmae(min=1,max=3)"]),
        predictions("--decimal", {"test": UNSURE_MARK.read(decimal=".")}, test=UNSURE_MARK),
        predictions("Use RMSE", {"metrics": ["rmse"]}, "improper_score", metrics=["mae"], test=CLICKED),
    ]


def _comparing():
    def case(advice, cure, **changes):
        usual = {"test": PAIRS, "recommendations": {"old": RANKED, "new": RANKED}, "metrics": ["ndcg@3"]}
        return Case("compare", {**usual, **changes}, advice, cure)

    return [
        case("or set baselines", {"baselines": True}, recommendations={"new": RANKED}, train=PAIRS),
        case("goes with the method randomisation", {"method": "randomisation"}, resamples=200),
        case("closed_form, randomisation, paired_t", {"method": "paired_t"}, method="welch"),
        case('Did you mean "old"', {"control": "old"}, control="olde"),
        case("only they take test_train_ratio", {"test_train_ratio": None}, test_train_ratio=0.25),
        case("declares its own direction", {"lower_is_better": None}, lower_is_better=["ndcg@3"]),
    ]


def _experiments():
    def log(outcome, header="user,group,y", share_of_b=2):
        return table(header, [(at * 13, "B" if at % share_of_b else "A", outcome(at)) for at in range(400)])

    def case(advice, cure, finding="", **changes):
        usual = {"log": log(lambda at: at % 7), "metrics": ["y"], "assignment": "random", "control": "A"}
        return Case("compare_experiment", {**usual, **changes}, advice, cure, finding)

    gappy, uneven = log(lambda at: at % 7 if at > 3 else ""), log(lambda at: at % 7, share_of_b=5)
    sums = table("group,metric,count,mean,variance", [("A", "y", 9000, 0.02, 0.0196), ("B", "y", 200, 0.005, 0.005)])
    shares = {"A": 20, "B": 80}
    skewed = log(lambda at: 5000 if at in (8, 9) else at % 7)
    rare = log(lambda at: 0 if at % 9 else 900 if at in (9, 18) else at % 7 + 1)
    return [
        case("assignment is random", {"assignment": "random"}, assignment=None),
        case("as the metrics", {"metrics": ["y"]}, metrics=None),
        case("set missing to drop or zero", {"missing": "drop"}, log=gappy),
        case("set missing to drop or zero", {"missing": "zero"}, log=gappy),
        case("always_valid needs planned_users", {"planned_users": 400}, always_valid=True),
        case("set always_valid", {"always_valid": True}, "peeking", planned_users=4000),
        case("send planned_shares", {"planned_shares": shares}, "sample_ratio_mismatch", log=uneven),
        case("Give each group its share", {"planned_shares": shares}, log=uneven, planned_shares={"A": 20, "C": 80}),
        case("--column user=NAME", {"columns": {"user": "who"}}, "rows_as_users", log=log(abs, "who,group,y")),
        case("ask for log1p", {"metrics": ["log1p(y)"]}, metrics=["log(y)"]),
        case("write cap_at=", {"metrics": ["mean(y,cap_at=5)"]}, metrics=["mean(y,cap=5)"]),
        case("median(y)", {"metrics": ["median(y)"]}, "skewed_outcome", log=skewed),
        case("log1p(y)", {"metrics": ["log1p(y)"]}, "skewed_outcome", log=skewed),
        case("mean(y,cap_at=7.0)", {"metrics": ["mean(y,cap_at=7.0)"]}, "skewed_outcome", log=rare),
        case("Leave them out", {"covariates": None}, log=None, aggregates=sums, covariates=["before"]),
        case("guarded_welch, welch", {"method": "guarded_welch"}, log=None, aggregates=sums, method="paired_t"),
    ]


def _planning():
    def case(advice, cure, **arguments):
        return Case("plan_experiment", arguments, advice, cure)

    return [
        case("Give one of difference, relative_difference and users", {"relative_difference": 0.1}, rate=0.05),
        case("by its standard_deviation", {"standard_deviation": 6}, difference=0.5),
        case("For 5%, send 0.05", {"rate": 0.05}, rate=5, difference=0.01),
        case("For 80%, send 0.8", {"power": 0.8}, rate=0.05, difference=0.01, power=80),
        case("give a mean", {"mean": 20}, standard_deviation=6, relative_difference=0.1),
        case("send 0.01", {"difference": 0.01}, rate=0.05, difference=1),
        case(" Plan for a larger difference", {"difference": 0.01}, rate=0.05, difference=1e-12),
        case(" Plan for more", {"users": 50_000}, rate=0.95, users=10),
        case("as planned_shares", {"groups": None, "planned_shares": {"A": 9, "B": 1}}, rate=0.1, users=900, groups=1),
    ]


def _perturbing():
    def case(kind, advice, cure, finding="", train=RATED, **options):
        return Case("perturb", {"train": train, "kind": kind, **options}, advice, cure, finding)

    aimed = {"target_items": ["i3"]}
    return [
        case("average", "needs the option target_items", aimed),
        case("noise", "needs the option noise", {"noise": 0.5}),
        case("drop", "For 20%, send 0.2", {"fraction": 0.2}, fraction=20),
        case("drop", "Lower it", {"fraction": 0.5}, fraction=0.9999),
        case("drop", "Raise it", {"fraction": 0.5}, "nothing_perturbed", fraction=0.0001),
        case("random", "Ask for fewer", {"fillers": 3}, fillers=500, **aimed),
        case("bandwagon", "Ask for fewer", {"popular_items": 3}, popular_items=500, **aimed),
        case("average", "the kind random or bandwagon", {"kind": "bandwagon"}, train=PAIRS, **aimed),
        case("noise", "--column rating=NAME", {"columns": {"rating": "seen_on"}}, train=WHEN, noise=0.5),
    ]


def _rolling():
    def case(log, advice, cure, **options):
        return Case("split", {"interactions": log, "strategy": "rolling", "folds": 2, **options}, advice, cure)

    return [
        case(ONE_LATE, "leave out window", {"window": None}, window="7d", at="2024-03-03"),
        case(ONE_LATE, "Change window, folds or at", {"window": "1d", "at": "2024-03-03"}, window="7d"),
        case(DAILY, "a shorter window", {"window": "1d"}, window="7d"),
        case(DAILY, "shorten the gap", {"gap": "1d"}, window="1d", gap="9d"),
        case(DAILY, "Ask for fewer folds", {"folds": 1}, folds=20),
        case(DAILY, "such as 2w, 7d", {"window": "1d"}, window="1M"),
    ]


CASES = [
    *_splitting("split"),
    *_rolling(),
    *_splitting("demo"),
    Case("demo", {"interactions": RATED, "metrics": ["auc"]}, "(positive=4)", {"metrics": ["auc(positive=4)"]}),
    Case("demo", {"interactions": AT_ONCE}, "such as user_stratified", {"strategy": "user_stratified"}),
    Case("demo", {"interactions": PAIRS, "strategy": "k_fold"}, "Choose a --strategy", {"strategy": "random"}),
    Case("demo", {"interactions": PAIRS, "metrics": ["rank_stability@3"]}, "with -m", {"metrics": ["mrr@3"]}),
    Case(
        "demo",
        {"interactions": table("who,item", [row[:2] for row in ROWS])},
        "--column user=NAME",
        {"columns": {"interactions.user": "who"}},
    ),
    *_scoring("evaluate"),
    *_scoring("compare"),
    *_comparing(),
    *_experiments(),
    *_planning(),
    *_perturbing(),
]
