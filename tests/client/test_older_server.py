"""A released server ignores fields that it does not know. Its real replies are in tests/released/saved."""

import pytest

import recgauge
from recgauge._older_server import check_understood
from recgauge.v1.compare_pb2 import CompareRequest
from recgauge.v1.evaluate_pb2 import EvaluateRequest
from tests.released.surface import SAVED


@pytest.mark.parametrize(
    ("request_sent", "saved", "name"),
    [
        (EvaluateRequest(shared={"list_by": "request"}), "evaluation", "list_by"),
        (CompareRequest(primary="ndcg@5"), "comparison", "primary"),
        (CompareRequest(offline={"systems": [{"recommendations": {"runs": [{}, {}]}}]}), "comparison", "runs"),
    ],
)
def test_a_released_servers_answer_to_a_newer_option_is_refused(request_sent, saved, name):
    with pytest.raises(recgauge.ServerError, match=f"too old to know {name}"):
        check_understood(request_sent, recgauge.load(SAVED / f"{saved}.json").reply)


def test_a_released_server_may_answer_what_it_knows():
    request = EvaluateRequest(metrics=["ndcg@5"], test={"upload_id": "a"}, columns={"user": "u"}, baselines=True)
    assert check_understood(request, recgauge.load(SAVED / "evaluation.json").reply) is None
