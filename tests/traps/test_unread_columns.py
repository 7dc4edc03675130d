"""Tables whose meaning lies in a column that goes unread, or in labels that are not all positive."""

import json

import pytest

LISTS = "user,item,rank\nann,x,1\nbob,y,1\n"


@pytest.fixture
def evaluate(cli, tmp_path):
    """Returns the one metric's value, and the findings' messages by code."""

    def run(test, lists, *arguments):
        (tmp_path / "test.txt").write_text(test)
        (tmp_path / "lists.csv").write_text(lists)
        ended = cli(
            "evaluate", "--test", "test.txt", "--recommendations", "lists.csv", "--json", *arguments, cwd=tmp_path
        )
        assert ended.returncode == 0, ended.stderr
        reply = json.loads(ended.stdout)
        findings = {each["code"]: each["message"] for each in reply["checks"].get("findings", [])}
        return reply["results"][0]["estimate"]["value"], findings

    return run


def test_qrels_whose_grade_is_called_score_are_warned_of_and_the_advice_works(evaluate):
    qrels = "query-id\tcorpus-id\tscore\nann\tx\t0\nann\tv\t1\nbob\ty\t0\nbob\tw\t3\n"
    arguments = ("--column", "test.item=corpus-id", "-m", "precision@1")
    _, findings = evaluate(qrels, LISTS, *arguments)
    assert '"score" went unread' in findings["unread_column"]
    assert "--column test.relevance=NAME" in findings["unread_column"]
    value, findings = evaluate(qrels, LISTS, *arguments, "--column", "test.relevance=score")
    assert (value, "unread_column" in findings) == (0, False)


@pytest.mark.parametrize(
    "rows", ["ann,x,-1\nann,v,1\nbob,y,-1\nbob,w,1\n", "ann,x,0\nann,v,1\nbob,y,0\nbob,w,1\nbob,z,-100\n"]
)
def test_negative_labels_that_count_as_relevant_are_warned_of(evaluate, rows):
    _, findings = evaluate("user,item,label\n" + rows, LISTS, "-m", "precision@1")
    assert "relevant=1" in findings["zeros_count_as_relevant"]


@pytest.mark.parametrize("order", ["rank", "score"])
def test_lists_of_several_requests_that_all_missed_are_not_merged_in_silence(evaluate, order):
    lists = f"user,request_id,item,{order}\nann,r1,a,1\nann,r1,b,2\nann,r2,c,1\nann,r2,d,2\n"
    test = "user,request_id,item\nann,r1,c\nann,r2,a\n"
    _, findings = evaluate(test, lists, "-m", "hit_rate@4")
    assert '"request_id"' in findings["several_lists_per_user"]
    value, findings = evaluate(test, lists, "-m", "hit_rate@4", "--list-by", "request_id")
    assert (value, "several_lists_per_user" in findings) == (0, False)


def test_the_demo_names_a_rating_that_it_did_not_read_and_its_advice_works(cli, tmp_path):
    rows = [f"{user},b{(user * 3 + at) % 9},{(user + at) % 11}" for user in range(6) for at in range(5)]
    (tmp_path / "log.csv").write_text("\n".join(["User-ID,ISBN,Book-Rating", *rows]))
    shown = " ".join(cli("demo", tmp_path / "log.csv").stdout.split())
    assert "not read: Book-Rating" in shown
    assert "no RMSE. Name one: --column rating=NAME" in shown
    cured = cli("demo", tmp_path / "log.csv", "--column", "rating=Book-Rating").stdout
    assert ("rmse" in cured, "not read" in cured) == (True, False)


def test_unread_propensities_are_warned_of_and_the_advice_works(evaluate):
    test = "user,item,propensity\nann,x,0.5\nann,v,0.25\nbob,w,0.1\n"
    value, findings = evaluate(test, LISTS, "-m", "pooled_recall@1")
    assert value == pytest.approx(1 / 3)
    assert "--propensity-by NAME" in findings["unread_column"]
    value, findings = evaluate(test, LISTS, "-m", "pooled_recall@1", "--propensity-by", "propensity")
    assert (value, "unread_column" in findings) == (2 / 16, False)


def test_unread_weights_are_warned_of_and_the_advice_works(evaluate):
    test = "user,item,weight\nann,x,3\nbob,w,1\n"
    assert "--weight-by NAME" in evaluate(test, LISTS, "-m", "ndcg@1")[1]["unread_column"]
    value, findings = evaluate(test, LISTS, "-m", "ndcg@1", "--weight-by", "weight")
    assert (value, "unread_column" in findings) == (3 / 4, False)
