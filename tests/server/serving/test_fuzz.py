"""Whatever is sent gets a reply or a documented refusal: never UNKNOWN, INTERNAL, a hang or a crash."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.server.serving.fuzzing import fuzzer
from tests.server.serving.samples import METHODS

pytestmark = pytest.mark.slow

chances = st.randoms(use_true_random=True)


@pytest.fixture(scope="module")
def target():
    with fuzzer() as target:
        yield target


def test_the_requests_that_get_spoilt_start_out_valid(target):
    refused = [
        request for method, valid in target.valid.items() for request in valid if not target.send(method, request)
    ]
    assert refused == []


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=40)
@given(chance=chances)
def test_a_spoilt_request_is_answered_or_refused(target, method, chance):
    target.request(chance, method)


@given(chance=chances, text=st.none() | st.text("ndcg@mae(k=1.5e,) '-", min_size=1) | st.text(min_size=1))
def test_any_metric_text_is_answered_or_refused(target, chance, text):
    target.metric_text(chance, text)


@settings(max_examples=200)
@given(chance=chances, content=st.none() | st.binary(min_size=1))
def test_any_file_is_read_or_refused(target, chance, content):
    target.file(chance, content)
