"""Past a limit, the refusal names the option and comes before the memory is spent."""

import dataclasses
import gzip
import re
import subprocess
import sys
from pathlib import Path

import grpc
import numpy as np
import pyarrow as pa
import pytest

import recgauge
from recgauge.v1 import service_pb2_grpc
from recgauge_server.limits import GIB, MIB, Limits
from recgauge_server.serving.settings import read_settings
from tests.server.formats.reading import parquet, zipped
from tests.server.serving.samples import call, request_type, table
from tests.server.serving.watching import environment, family, hit_rate, memory, watched_server

pytestmark = pytest.mark.slow

TIGHT = {
    "message-bytes": 1_000_000,
    "table-rows": 1000,
    "table-bytes": 200 * MIB,
    "table-columns": 4,
    "gzip-ratio": 30,
    "metrics": 3,
    "folds": 3,
    "simulated-rows": 5000,
    "simulated-scores": 10_000,
    "systems": 3,
    "differences": 2,
    "resamples": 1000,
    "segments": 3,
    "fake-rows": 100,
}
ROWS = table(user=range(8), item=range(8))
MOST = 2**31 - 1


def evaluate(**changes):
    return "Evaluate", {"test": ROWS, "recommendations": ROWS, "metrics": ["mrr"]} | changes


def compare(systems, metrics=("mrr",), **options):
    systems = [{"name": str(number), "recommendations": ROWS} for number in range(systems)]
    return "Compare", {"metrics": metrics, "all_pairs": True, "offline": {"systems": systems, "test": ROWS, **options}}


def file(content):
    return evaluate(test={"file": {"content": content}})


def runs(rows, columns=2):
    """A few bytes that stand for so many rows."""
    lengths = {"type": "PACKED_TYPE_INT64", "data": rows.to_bytes(8, "little")}
    return [{"name": f"c{at}", "integers": [1], "run_lengths": lengths} for at in range(columns)]


def gzip_of(mebibytes, line=b"x" * MIB):
    return gzip.compress(b"user,item\n") + gzip.compress(line * (MIB // len(line))) * mebibytes


def parquet_of(mebibytes, **options):
    """One long text, many times over."""
    texts = pa.DictionaryArray.from_arrays(np.zeros(mebibytes, np.int32), ["x" * MIB])
    return parquet(pa.table({"item": texts}), store_schema=False, compression="zstd", **options)


def parquet_of_zeros(millions):
    return zipped(dict.fromkeys(map(str, range(millions)), parquet(pa.table({"user": np.zeros(10**6, np.int64)}))))


PAST_TIGHT = [
    ("table-rows", lambda: evaluate(test=table(user=range(1001), item=range(1001)))),
    ("table-rows", lambda: ("Upload", {"columns": runs(1001), "last": True})),
    ("table-bytes", lambda: file(parquet_of(201))),
    ("table-columns", lambda: evaluate(test={"columns": runs(1, columns=5)})),
    ("table-columns", lambda: file(b"user,item,a,b,c\n1,1,1,1,1\n")),
    ("table-columns", lambda: file(parquet(pa.table({name: [1] for name in "abcde"})))),
    ("gzip-ratio", lambda: file(gzip_of(150))),
    ("metrics", lambda: evaluate(metrics=["mrr@1", "mrr@2", "mrr@3", "mrr@4"])),
    ("folds", lambda: ("Split", {"interactions": ROWS, "strategy": "k_fold", "folds": 4})),
    (
        "folds",
        lambda: evaluate(
            **dict.fromkeys(["test", "recommendations"], table(user=range(4), item=range(4), fold=range(4)))
        ),
    ),
    ("simulated-rows", lambda: ("Simulate", {"users": 1000, "items": 2, "rows_per_user": 1})),
    ("simulated-scores", lambda: ("Simulate", {"users": 10, "items": 1000})),
    ("systems", lambda: compare(4)),
    ("differences", lambda: compare(3)),
    ("resamples", lambda: compare(2, method="randomisation", resamples=1001)),
    ("segments", lambda: evaluate(users=table(user=range(8), age=range(8)), segment_by=["age"])),
    ("fake-rows", lambda: ("Perturb", {"train": ROWS, "kind": "random", "target_items": ["1"], "profiles": 101})),
]
PAST_DEFAULTS = [
    ("table-rows", lambda: evaluate(test={"columns": runs(MOST)})),
    ("table-bytes", lambda: ("Upload", {"columns": runs(100_000_000, columns=20), "last": True})),
    ("gzip-ratio", lambda: file(gzip_of(9000))),
    ("gzip-ratio", lambda: file(gzip_of(9000, b"1,1\n"))),
    ("table-bytes", lambda: file(parquet_of(9000))),
    ("table-rows", lambda: file(parquet_of_zeros(201))),
    ("table-columns", lambda: file(b"user,item" + b",a" * 400_000)),
    ("metrics", lambda: evaluate(metrics=[f"mrr@{k}" for k in range(1, 100_000)])),
    ("folds", lambda: ("Split", {"interactions": ROWS, "strategy": "k_fold", "folds": MOST})),
    ("simulated-rows", lambda: ("Simulate", {"users": MOST, "items": MOST, "k": MOST})),
    ("systems", lambda: compare(10_000)),
    ("systems", lambda: ("Compare", {"plan": {"rate": 0.1, "difference": 0.01, "groups": MOST}})),
    ("differences", lambda: compare(50, ["mrr", "ndcg"])),
    ("resamples", lambda: compare(2, method="randomisation", resamples=MOST)),
    (
        "segments",
        lambda: evaluate(
            **dict.fromkeys(["test", "users"], table(user=range(10**5), item=range(10**5), age=range(10**5))),
            segment_by=["age"],
        ),
    ),
    ("fake-rows", lambda: ("Perturb", {"train": ROWS, "kind": "random", "target_items": ["1"], "profiles": MOST})),
]


@pytest.fixture(scope="module")
def tight():
    with watched_server(*(f"--max-{name}={most}" for name, most in TIGHT.items())) as server:
        yield server


@pytest.fixture(scope="module")
def capped():
    """The default limits, and room for one more GiB."""
    if sys.platform != "linux":
        pytest.skip("Needs /proc")
    with watched_server(f"--max-call-memory={GIB}") as server, recgauge.Client(server.address) as gauge:
        hit_rate(gauge)
        yield server
        assert hit_rate(gauge) == 0.5


def refusal(server, method, fields):
    with server.channel() as channel, pytest.raises(grpc.RpcError) as raised:
        call(service_pb2_grpc.EvaluationServiceStub(channel), method, request_type(method)(**fields))
    # A simulation's size is an argument, not data that was sent.
    assert raised.value.code().name == ("INVALID_ARGUMENT" if method == "Simulate" else "RESOURCE_EXHAUSTED")
    return raised.value.details()


@pytest.mark.parametrize(("limit", "asked"), PAST_TIGHT)
def test_each_limit_refuses_and_names_its_option(tight, limit, asked):
    message = refusal(tight, *asked())
    assert f"--max-{limit}" in message
    assert f" {TIGHT[limit]:,} " in message


def test_the_sdk_names_the_limit_on_messages(tight, tmp_path):
    (tmp_path / "test.csv").write_bytes(bytes(3 * MIB))
    with recgauge.Client(tight.address) as gauge, pytest.raises(recgauge.InvalidInput, match="--max-message-bytes"):
        hit_rate(gauge, test=tmp_path / "test.csv")


def test_a_request_at_the_limits_is_served(tight):
    rows = {name: np.arange(1000) for name in ("user", "item", "a", "b")}
    with recgauge.Client(tight.address) as gauge:
        assert gauge.evaluate(test=rows, recommendations=rows, metrics=["mrr@1", "mrr@2", "mrr@3"])["mrr@3"].value == 1


@pytest.mark.parametrize(("limit", "asked"), PAST_DEFAULTS)
def test_what_is_far_past_a_default_limit_is_refused_before_the_memory_is_spent(capped, limit, asked):
    before = max(memory(process, "VmHWM") for process in family(capped.process))
    assert f"--max-{limit}" in refusal(capped, *asked())
    assert max(memory(process, "VmHWM") for process in family(capped.process)) - before < 256 * MIB


def test_a_table_within_the_limits_but_past_the_memory_fails_alone(capped):
    columns = [column | {"name": name} for column, name in zip(runs(190_000_000), ("user", "item"), strict=True)]
    assert "out of memory" in refusal(capped, *evaluate(test={"columns": columns}))


def test_every_option_is_an_environment_variable_that_a_flag_overrides(monkeypatch, capsys):
    with pytest.raises(SystemExit):
        read_settings(["--help"])
    options = re.findall(r"^  --([a-z-]+) (\S+)", capsys.readouterr().out, re.MULTILINE)
    assert {"port", "allow-insecure", "max-folds", "disable-plugin"} <= dict(options).keys()
    for name, kind in options:
        value, other = {"LEVEL": ("debug", "error"), "[true]": ("true", "false")}.get(kind, ("17", "18"))
        usual, flagged, overriding = (
            read_settings(flags) for flags in ([], [f"--{name}={value}"], [f"--{name}={other}"])
        )
        with monkeypatch.context() as patch:
            patch.setenv(f"RECGAUGE_{name.upper().replace('-', '_')}", value)
            assert read_settings([]) == flagged != usual, name
            if not isinstance(getattr(usual, name.replace("-", "_"), None), list):  # Those add up.
                assert read_settings([f"--{name}={other}"]) == overriding, name


def test_the_manual_states_every_limit_with_its_default():
    page = (Path(__file__).parents[3] / "docs" / "deployment.md").read_text()
    stated = {
        name.replace("-", "_"): int(number.replace(",", "")) * {"MiB": MIB, "GiB": GIB, "": 1}[unit]
        for name, number, unit in re.findall(r"^\| `--([a-z-]+)` \| ([\d,]+) ?(\w*) \|", page, re.MULTILINE)
    }
    settings = vars(read_settings([]))
    others = ("max_cache_bytes", "max_kept_bytes", "max_upload_age", "max_queue_seconds", "max_idle_seconds")
    assert stated == dataclasses.asdict(Limits()) | {name: settings[name] for name in others}


def test_a_small_local_evaluation_loads_nothing_that_is_slow_to_import(tmp_path):
    (tmp_path / "rows.csv").write_text("user,item\n1,1\n2,2\n")
    files = [f"--{name}={tmp_path / 'rows.csv'}" for name in ("test", "recommendations")]
    line = [Path(sys.executable).with_name("recgauge"), "evaluate", *files]
    imports = subprocess.run(line, env=environment(PYTHONPROFILEIMPORTTIME=1), capture_output=True, text=True).stderr
    assert "recgauge_server.checks" in imports
    assert re.findall(r"\| +(numba|scipy\.optimize|scipy\.stats)\b", imports) == []
