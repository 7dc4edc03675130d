"""A load test, with many clients at once against one server: `python -m benchmarks.load [SECONDS]`.

Some calls are malformed or cancelled, and some run plugins that loop, crash or eat memory. It fails unless every answer
equals the serial one or is a documented status, every health check is answered within a second, and the memory of all
the server's processes levels off. Linux only.
"""

import argparse
import contextlib
import multiprocessing
import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import grpc
import numpy as np
import psutil

from recgauge.v1.service_pb2_grpc import EvaluationServiceStub as Stub
from tests.server.serving import samples
from tests.server.serving.samples import call, request_type
from tests.server.serving.unruly import install_unruly
from tests.server.serving.watching import DIRECT, Watched, family, health, watched_server
from tests.servers import python_path

_SHARES = {"small": 0.55, "large": 0.1, "malformed": 0.17, "cancelled": 0.15, "unruly": 0.03}
_UNRULY = {"looping": "DEADLINE_EXCEEDED", "crashing": "PLUGIN_FAILED", "greedy": "LIMIT_EXCEEDED"}
_TURNS = 4
_CALL_MEMORY = 300 * 2**20
_LARGE_USERS, _LARGE_TABLES = 50_000, 6
# Too small for all the large tables, so that entries are evicted throughout.
_CACHE_BYTES = 56 * 2**20
_HEALTH_SECONDS = 1.0
_LOOPING_SECONDS = 3
# How far the median memory of the last third of the run may be above that of the thirds before it. A peak depends on
# how many greedy plugins happen to run at once, so it is held to what all the turns may take together.
_GROWTH = 1.1


@dataclass(frozen=True)
class Job:
    """Some calls to make, and their outcome on an idle server."""

    run: Callable[[Stub], object]
    serial: object


def _outcome(run: Callable[[Stub], object], stub: Stub) -> object:
    """The replies, or the reason and message of a refusal."""
    try:
        return run(stub)
    except grpc.RpcError as failure:
        return dict(failure.trailing_metadata() or ()).get("recgauge-reason", failure.code().name), failure.details()


def _pieces(seed: int, per_user: int) -> list[object]:
    """The Upload messages of a large table of users and items."""
    users = np.repeat(np.arange(_LARGE_USERS), per_user)
    starts = np.repeat(np.random.default_rng([seed, per_user]).integers(50, size=_LARGE_USERS), per_user)
    columns = {"user": users, "item": starts + np.arange(len(users)) % per_user}
    return [
        request_type("Upload")(
            columns=[
                {"name": name, "packed": {"type": "PACKED_TYPE_INT64", "data": values[at : at + 2**16].tobytes()}}
                for name, values in columns.items()
            ],
            last=at + 2**16 >= len(users),
        )
        for at in range(0, len(users), 2**16)
    ]


def _large(tables: dict[str, list[object]], stub: Stub) -> object:
    """Upload the tables, evaluate them and download the per-user values. Return the last two replies."""
    ids = {name: {"upload_id": call(stub, "Upload", *pieces).upload_id} for name, pieces in tables.items()}
    reply = call(stub, "Evaluate", request_type("Evaluate")(**ids, metrics=["ndcg@10", "recall@5"], per_user=True))
    return reply, call(stub, "Download", request_type("Download")(upload_id=reply.results[0].per_user.upload_id))


def _single(method: str, request: object, stub: Stub) -> object:
    return call(stub, method, request)


def _jobs(stub: Stub) -> dict[str, list[Job]]:
    """The small, large and malformed jobs, each run once to record its outcome."""
    valid = samples.valid_requests("")
    malformed = [
        ("Evaluate", {"test": samples.table(user=[1, 2], item=[1]), "recommendations": samples.LISTS[0]}),
        ("Evaluate", {"test": samples.TEST, "recommendations": samples.LISTS[0], "metrics": ["ndgc@"]}),
        ("Evaluate", {"test": {"file": {"content": b"PAR1" + bytes(100_000)}}, "recommendations": samples.LISTS[0]}),
        ("Split", {"interactions": samples.TRAIN, "strategy": "k_fold", "folds": 2**31 - 1}),
        ("Upload", samples.TRAIN),
        ("Compare", {}),
    ]
    runs = {
        "small": [partial(_single, method, request) for method in valid for request in valid[method]],
        "large": [
            partial(_large, {"test": _pieces(seed, 2), "recommendations": _pieces(seed, 10)})
            for seed in range(_LARGE_TABLES)
        ],
        "malformed": [partial(_single, method, request_type(method)(**fields)) for method, fields in malformed],
    }
    jobs = {kind: [Job(run, _outcome(run, stub)) for run in each] for kind, each in runs.items()}
    jobs["small"] = [job for job in jobs["small"] if not _reason(job.serial)]  # Some name an upload.
    assert not any(_reason(job.serial) for job in jobs["large"])
    assert all(_reason(job.serial) not in ("", "INTERNAL", "UNKNOWN") for job in jobs["malformed"])
    return jobs


def _reason(outcome: object) -> str:
    """The reason of a refusal, or "" for an answer."""
    return outcome[0] if isinstance(outcome, tuple) and isinstance(outcome[0], str) else ""


def _abandon(stub: Stub, chance: random.Random, pieces: list[object]) -> str:
    """Start a call that cannot end in time, cancel it or let it expire, and return the reason it ended with."""

    def endless() -> object:
        yield from pieces[:-1]
        time.sleep(1)

    patience, expires = chance.uniform(0.01, 0.5), chance.random() < 0.5
    timeout = patience if expires else None
    if chance.random() < 0.5:
        running = stub.Upload.future(endless(), timeout=timeout)
    else:
        running = stub.Simulate.future(request_type("Simulate")(users=20_000, items=20_000), timeout=timeout)
    if not expires:
        time.sleep(patience)
        if running.cancel():
            return "CANCELLED"
    return _reason(_outcome(lambda _: running.result(), stub))


def _unruly(stub: Stub, metric: str) -> str:
    """Call a metric that loops, crashes or eats memory, and return the reason that the call ended with."""
    request = request_type("Evaluate")(test=samples.TEST, recommendations=samples.LISTS[0], metrics=[metric])
    timeout = _LOOPING_SECONDS if metric == "looping" else 120
    return _reason(_outcome(lambda _: call(stub, "Evaluate", request, timeout=timeout), stub))


def _client(server: Watched, jobs: dict[str, list[Job]], pieces: list[object], end: float, seed: int) -> Counter:
    """Make random calls until `end`, and return the count of each kind of call and outcome."""
    chance, tally = random.Random(seed), Counter()
    with grpc.insecure_channel(server.address, [*DIRECT, ("grpc.use_local_subchannel_pool", 1)]) as channel:
        stub = Stub(channel)
        while time.monotonic() < end:
            (kind,) = chance.choices(list(_SHARES), list(_SHARES.values()))
            if kind == "cancelled":
                reason = _abandon(stub, chance, pieces)
                allowed = ("CANCELLED", "DEADLINE_EXCEEDED", "OVERLOADED", "MALFORMED_TABLE")
                tally[kind, reason if reason in allowed else f"WRONG: {reason}"] += 1
                continue
            if kind == "unruly":
                metric = chance.choice(list(_UNRULY))
                reason = _unruly(stub, metric)
                tally[metric, reason if reason in (_UNRULY[metric], "OVERLOADED") else f"WRONG: {reason}"] += 1
                continue
            job = chance.choice(jobs[kind])
            outcome = _outcome(job.run, stub)
            reason = _reason(outcome)
            if outcome == job.serial:
                tally[kind, "as serial"] += 1
            elif reason == "OVERLOADED" or (kind, reason) == ("large", "UPLOAD_NOT_FOUND"):
                tally[kind, reason] += 1
            else:
                tally[kind, f"WRONG: {outcome if reason else 'another answer'}"] += 1
    return tally


def _memory(pid: int) -> int:
    """The bytes of a server's processes together, in which a page that they share counts once."""
    total = 0
    for process in family(psutil.Process(pid)):
        with contextlib.suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total


def _watch(address: str, pid: int, end: float) -> tuple[list[float], list[int]]:
    """Probe the server until `end`, and return each health check's seconds and the server's memory after it.

    This runs in a process of its own, so that it never waits for the clients' threads.
    """
    waits, sizes = [], []
    while time.monotonic() < end or len(sizes) < 3:
        start = time.monotonic()
        with grpc.insecure_channel(address, DIRECT) as channel:  # A probe connects afresh each time.
            assert health(channel) == "SERVING"
        waits.append(time.monotonic() - start)
        sizes.append(_memory(pid))
        time.sleep(0.25)
    return waits, sizes


@contextlib.contextmanager
def _server_with_unruly_plugins() -> Iterator[Watched]:
    flags = [
        f"--max-cache-bytes={_CACHE_BYTES}",
        f"--max-call-memory={_CALL_MEMORY}",
        f"--max-concurrent-calls={_TURNS}",
    ]
    with tempfile.TemporaryDirectory() as folder:
        install_unruly(Path(folder))
        with watched_server(*flags, PYTHONPATH=python_path(folder)) as server:
            yield server


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=float, nargs="?", default=120)
    parser.add_argument("--clients", type=int, default=64)
    parser.add_argument("--answers-only", action="store_true", help="Print timings and memory, but never fail on them.")
    options = parser.parse_args()
    with (
        _server_with_unruly_plugins() as server,
        server.channel() as channel,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as watcher,
        ThreadPoolExecutor(options.clients) as clients,
    ):
        watcher.submit(_reason, None).result()  # It has started before the load does.
        jobs, pieces = _jobs(Stub(channel)), _pieces(0, 4)
        end = time.monotonic() + options.seconds
        watched = watcher.submit(_watch, server.address, server.process.pid, end)
        tally = sum(clients.map(partial(_client, server, jobs, pieces, end), range(options.clients)), Counter())
        waits, sizes = watched.result()
        server.wait_for(calls=0, transfers=0)
        errors = [line for line in server.lines(level="error") if "the metric crashing" not in line["message"]]

    for (kind, outcome), count in sorted(tally.items()):
        print(f"{count:>7,}  {kind:<10} {outcome}")
    peaks = [int(part.max()) // 2**20 for part in np.array_split(np.array(sizes), 3)]
    print(f"health: {len(waits):,} checks, median {np.median(waits):.3f} s, longest {max(waits):.3f} s")
    usual = [int(np.median(part)) // 2**20 for part in np.array_split(np.array(sizes), 3)]
    print(f"memory: medians of {usual} MiB and peaks of {peaks} MiB in the thirds of the run")
    failures = {
        "An answer was wrong.": any(outcome.startswith("WRONG") for _, outcome in tally),
        "Nothing was answered.": not tally["small", "as serial"],
        f"The server logged errors: {errors[:3]}": bool(errors),
        "Health was slow.": not options.answers_only and max(waits) > _HEALTH_SECONDS,
        "Memory did not level off.": not options.answers_only and usual[-1] > _GROWTH * max(usual[:-1]),
        "Memory passed its bound.": not options.answers_only and max(sizes) > sizes[0] + _TURNS * _CALL_MEMORY,
    }
    if messages := [message for message, failed in failures.items() if failed]:
        sys.exit(" ".join(messages))


if __name__ == "__main__":
    main()
