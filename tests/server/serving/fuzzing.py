"""Sends spoilt input to a server. Each trial raises `Fault` unless it gets a reply or a documented refusal."""

from contextlib import contextmanager

import grpc

from recgauge.v1.service_pb2_grpc import EvaluationServiceStub
from tests.server.serving import mutations, samples
from tests.server.serving.watching import watched_server

# Low, so that whatever is within them is quick, and a call that is not has hung.
_LIMITS = ["--max-table-rows=100000", "--max-table-bytes=50000000", "--max-simulated-scores=1000000"]
_REFUSALS = ("INVALID_ARGUMENT", "NOT_FOUND", "PERMISSION_DENIED", "RESOURCE_EXHAUSTED")


class Fault(AssertionError):
    pass


class Fuzzer:
    def __init__(self, server, stub):
        self.server, self.stub = server, stub
        upload_id = self.send("Upload", **samples.TRAIN, last=True).upload_id
        self.valid = samples.valid_requests(upload_id)
        self.metrics = self.send("ListMetrics").metrics

    def send(self, method, *requests, **fields):
        """The reply, or None for a refusal."""
        requests = requests or [samples.request_type(method)(**fields)]
        try:
            return samples.call(self.stub, method, *requests, timeout=60)
        except grpc.RpcError as failure:
            trailers = dict(failure.trailing_metadata() or ())
            if (
                failure.code().name in _REFUSALS
                and "recgauge-reason" in trailers
                and "of memory" not in failure.details()
            ):
                return None
            logged = self.server.lines(request_id=trailers.get("recgauge-request-id"), level="error")
            place = "".join(line.get("traceback", line["message"]) for line in logged)
            raise Fault(f"{method}: {failure.code().name}: {place or failure.details()}", requests) from None

    def request(self, random, method=None):
        method = method or random.choice([name for name, valid in self.valid.items() for _ in valid])
        valid = random.choice(self.valid[method])
        if method != "Upload":
            return self.send(method, mutations.spoilt_request(random, valid))
        pieces = [mutations.spoilt_request(random, valid) for _ in range(random.choice([1, 2]))]
        pieces[0].last = len(pieces) == 1
        return self._use(random, self.send(method, *pieces))

    def metric_text(self, random, text=None):
        if random.random() < 0.25:
            experiment = {"log": samples.LOG, "assignment": "random"}
            return self.send("Compare", metrics=[text or mutations.outcome_text(random)], experiment=experiment)
        method = random.choice(["Evaluate", "Evaluate", "Compare"])
        request = samples.request_type(method)()
        request.CopyFrom(self.valid[method][0])
        request.metrics[:] = [text or mutations.metric_text(random, self.metrics)]
        return self.send(method, request)

    def file(self, random, content=None):
        file = {"content": content or mutations.spoilt_file(random)}
        if random.random() < 0.2:
            option = random.choice(["format", "encoding", "decimal", "date_order"])
            file[option] = random.choice(mutations.WORDS[option] or mutations.TEXTS)
        return self._use(random, self.send("Upload", file=file, last=True))

    def _use(self, random, upload):
        """An upload is read only when a call uses it."""
        if upload is None:
            return None
        table = {"upload_id": upload.upload_id}
        role = random.choice(["test", "test", "recommendations", "train", "users", "items"])
        method, fields = random.choice(
            [
                *[("Evaluate", {"test": samples.TEST, "recommendations": samples.LISTS[0], role: table})] * 2,
                ("Split", {"interactions": table, "strategy": random.choice(["random", "temporal"])}),
                (
                    "Download",
                    {**table, "format": random.choice(["", "csv", "parquet"]), "packed": random.random() < 0.5},
                ),
            ]
        )
        try:
            return self.send(method, **fields)
        except Fault as fault:
            raise Fault(*fault.args, f"The upload is {upload.upload_id}.") from None


@contextmanager
def fuzzer():
    with watched_server(*_LIMITS) as server, server.channel() as channel:
        yield Fuzzer(server, EvaluationServiceStub(channel))
