"""The server starts wherever it can, and elsewhere says why not. scripts/check-installs tries real installs."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import recgauge
from recgauge_server.folders import is_protected, own_temporary_folder
from tests.server.serving.watching import TABLES, environment, hit_rate
from tests.servers import python_path

LIKE_WINDOWS = """
import os, socket, sys
import subprocess, random  # On Linux, these look for what is removed below.
del os.fork, os.register_at_fork, socket.AF_UNIX
sys.modules["fcntl"] = None
import recgauge._cli
"""
A_KERNEL = """
import json, numpy
from recgauge_server.arrays.compiling import array, kernel

@kernel(array("int64"), linear=False)
def total(values):
    return values.sum()

print(json.dumps([int(total(numpy.arange(5))), total.compiled.stats.cache_path]))
"""


def python(*arguments, **variables):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=environment(**variables), capture_output=True, text=True, timeout=300)


@pytest.mark.slow
def test_without_fork_the_server_is_refused_plainly_and_the_client_works(server_address, tmp_path):
    refused = python("-c", LIKE_WINDOWS + "recgauge._cli.main()", "serve", "--port=0")
    assert refused.returncode == 3
    assert refused.stderr.startswith("error: The server cannot run on this system")

    test, lists = tmp_path / "test.csv", tmp_path / "lists.csv"
    test.write_text("user,item\nu,a\nv,b\n")
    lists.write_text("user,item\nu,a\nv,a\n")
    options = [f"--test={test}", f"--recommendations={lists}", "-mhit_rate", "--json", f"--server={server_address}"]
    done = python("-c", LIKE_WINDOWS + "recgauge._cli.main()", "evaluate", *options)
    assert json.loads(done.stdout)["results"][0]["estimate"]["value"] == 0.5


def test_without_fork_a_local_client_names_the_way_to_a_remote_server(monkeypatch):
    monkeypatch.delattr(os, "fork")
    with pytest.raises(recgauge.ServerError, match=r"cannot run on this system.*HOST:PORT"):
        recgauge.Client.local()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("installed", "cure"),
    [
        ({"numpy 1.26.4": "", "pyarrow 26.0.0": ""}, "'pyarrow<26'"),
        ({"numpy 1.26.4": "", "pyarrow 25.0.1": "", "scipy 1.18.0": "numpy<2.8,>=2.0.0"}, "scipy 'numpy<2'"),
        ({"numpy 2.3.0": "", "numba 0.61.0": "numpy (<2.2,>=1.24)"}, "numba"),
    ],
)
def test_packages_that_refuse_the_installed_numpy_get_one_sentence(tmp_path, installed, cure):
    for package, requirement in installed.items():
        name, version = package.split()
        folder = tmp_path / f"{name}-{version}.dist-info"
        folder.mkdir()
        (folder / "METADATA").write_text(f"Name: {name}\nVersion: {version}\nRequires-Dist: {requirement or 'other'}\n")
    done = python("-m", "recgauge_server", "--port=0", f"--data-dir={tmp_path}", PYTHONPATH=python_path(tmp_path))
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert done.stderr.endswith(f"so run: pip install {cure}\n")


@pytest.fixture
def reachable():
    """A folder that other users can enter, as they cannot enter `tmp_path`."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        folder = Path(name)
        folder.chmod(0o755)
        yield folder


def made(folder, mode):
    folder.mkdir()
    folder.chmod(mode)
    return folder


@pytest.mark.parametrize(
    ("outer", "inner", "expected"),
    [
        (0o755, 0o755, True),
        (0o1777, 0o755, True),
        (0o700, 0o777, True),
        (0o755, 0o775, False),
        (0o755, 0o1777, False),
        (0o777, 0o700, False),
    ],
)
def test_a_folder_is_protected_if_no_other_user_can_fill_or_replace_it(reachable, outer, inner, expected):
    folder = made(made(reachable / "outer", outer) / "inner", inner)
    (reachable / "link").symlink_to(folder)
    assert is_protected(folder) == is_protected(reachable / "link") == expected


def test_a_temporary_folder_that_someone_else_prepared_is_not_taken(reachable, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(reachable))
    folder = own_temporary_folder()
    assert folder.parent == reachable
    folder.chmod(0o777)
    assert own_temporary_folder() is None
    folder.rmdir()
    folder.symlink_to(made(reachable / "elsewhere", 0o700))
    assert own_temporary_folder() is None
    if os.geteuid() == 0:  # Only root can give a folder away.
        folder.unlink()
        os.chown(made(folder, 0o700), 12345, -1)
        assert own_temporary_folder() is None
        assert not is_protected(folder)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cache_mode", "temporary_mode", "used"), [(0o755, 0o1777, "cache"), (0o777, 0o1777, "tmp"), (0o777, 0o777, None)]
)
def test_kernels_are_never_cached_where_another_user_can_write(reachable, cache_mode, temporary_mode, used):
    program = reachable / "program.py"
    program.write_text(A_KERNEL)
    cache, temporary = made(reachable / "cache", cache_mode), made(reachable / "tmp", temporary_mode)
    done = python(program, NUMBA_CACHE_DIR=cache, TMPDIR=temporary)
    total, folder = json.loads(done.stdout)
    assert total == 10
    assert (folder and Path(folder).relative_to(reachable).parts[0]) == used
    assert [file.relative_to(reachable).parts[0] for file in reachable.rglob("*.nbc")] == ([used] if used else [])
    assert ("NUMBA_CACHE_DIR is not used" in done.stderr) == (used != "cache")


@pytest.mark.slow
def test_without_a_home_or_a_safe_temporary_folder_uploads_go_to_one_that_is_removed_at_the_end(reachable):
    temporary = made(reachable / "tmp", 0o777)
    (reachable / "home").touch()  # Not even root can make a folder in a file.
    variables = environment(HOME=reachable / "home", TMPDIR=temporary)
    command = [sys.executable, "-m", "recgauge_server", "--port=0"]
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as server:
        try:
            with recgauge.Client(server.stdout.readline().split()[-1]) as gauge:
                assert hit_rate(gauge, test=gauge.upload(TABLES["test"])) == 0.5
            assert list(temporary.rglob("*.table"))
        finally:
            server.terminate()
    assert not list(temporary.rglob("*.table"))
