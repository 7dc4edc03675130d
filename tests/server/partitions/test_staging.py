"""A split that is cut off leaves nothing behind, and one that is repeated succeeds."""

import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import recgauge
from recgauge import Location
from recgauge_server.serving.workers.board import Board
from tests.server.serving.watching import family, is_running
from tests.servers import running_server, until

pytestmark = pytest.mark.slow

LOG = pa.table({"user": [1, 1, 2, 2], "item": [10, 20, 10, 20], "timestamp": [1, 2, 4, 3], "note": list("abcd")})


def test_a_repeat_of_a_split_succeeds_and_any_other_is_refused(gauges, located, root):
    gauge, log = gauges["many partitions"], located(LOG)
    first = gauge.split(log, "leave_last", out="repeated/last")
    written = {path: path.stat().st_mtime_ns for path in (root / "repeated").rglob("*.parquet")}
    assert gauge.split(log, "leave_last", out="repeated/last").to_dict() == first.to_dict()
    assert {path: path.stat().st_mtime_ns for path in (root / "repeated").rglob("*.parquet")} == written

    def is_refused(*arguments):
        with pytest.raises(recgauge.InvalidInput, match="exists, and does not hold this split"):
            gauge.split(*arguments, out="repeated/last")
        return [path.name for path in (root / "repeated").iterdir()] == ["last"]

    assert is_refused(log, "random")
    assert is_refused(located(LOG.set_column(3, "note", pa.array(list("wxyz")))), "leave_last")
    next(iter(written)).unlink()
    assert is_refused(log, "leave_last")


def test_a_path_that_a_killed_worker_wrote_only_in_part_is_not_removed(tmp_path):
    (staging := tmp_path / "out" / ".recgauge-0123456789abcdef").mkdir(parents=True)
    Board(staging=bytes(staging.parent)).remove_staging()
    assert staging.exists()
    Board(staging=bytes(staging)).remove_staging()
    assert not list(staging.parent.iterdir())


@pytest.mark.parametrize("how", ["SIGTERM", "SIGKILL", "SIGKILL to every process"])
def test_a_split_that_is_cut_off_leaves_no_folder(tmp_path, how):
    rows = np.arange(300_000)
    pq.write_table(pa.table({"user": rows // 1000, "item": rows % 1000}), tmp_path / "log.parquet")
    pq.write_table(LOG, tmp_path / "small.parquet")
    flags = [f"--output-root={tmp_path}", "--drain-seconds=0", "--partition-rows=2000"]
    with running_server(*flags) as server, recgauge.Client(server.address, retries=0) as gauge:
        with ThreadPoolExecutor(1) as pool:
            call = pool.submit(gauge.split, Location("log.parquet"), "k_fold", folds=1000, out="out/folds")
            until(lambda: list(tmp_path.glob("out/.recgauge-*/fold_0")) or (call.done() and call.result()))
            processes = family(server.process)
            processes[-1].suspend()  # The worker cannot tidy up by itself.
            for process in processes[1:] if how.endswith("process") else []:
                process.kill()
            server.process.send_signal(getattr(signal, how.split()[0]))
            server.process.wait(120)
        until(lambda: not any(is_running(process.pid) for process in processes))
    if how.endswith("process"):
        with recgauge.Client.local(flags[0]) as gauge:
            gauge.split(Location("small.parquet"), "leave_last", out="out/next")
    assert {path.name for path in (tmp_path / "out").iterdir()} <= {"next"}
