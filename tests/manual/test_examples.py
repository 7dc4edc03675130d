"""Runs each page's examples, in a folder of the files that `recgauge simulate` writes."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import recgauge
from tests.manual.pages import PAGES, blocks

pytestmark = pytest.mark.slow

# Its examples build and install a plugin, which tests/plugins/plugin/test_tutorial.py does.
TUTORIAL = "docs/plugins.md"
# These install software, or need a server of their own.
NEEDS_MORE = re.compile(r"\b(make|pip|sudo|protoc|docker|dask|python|recgauge serve)\s|--server|server:")
# What some pages take the reader to have.
COPIES = {
    "lists.csv": "strong",
    "before.csv": "strong",
    "after.csv": "weak",
    "seed0.csv": "strong",
    "seed1.csv": "weak",
}
LOGS = {
    "log.csv": "user,group,clicks,impressions\n1,A,0,4\n2,A,2,5\n3,B,1,3\n4,B,4,9\n",
    "a.csv": "click\n0\n1\n0\n",
    "b.csv": "click\n1\n1\n0\n",
    "sums.csv": "group,count,mean,variance\nA,100,1.0,4\nB,100,1.5,5\n",
    "served.csv": "user,request,position,item,team,click\n1,1,1,x,A,0\n1,1,2,y,B,1\n2,2,1,y,B,1\n2,2,2,x,A,0\n",
}


def scripts(page):
    return [code for code in blocks(page, "sh") if not NEEDS_MORE.search(re.sub("#.*", "", code))]


@pytest.fixture(scope="module")
def files(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    cli("simulate", "--out", folder, check=True)
    for name, model in COPIES.items():
        shutil.copy(folder / f"recommendations_{model}.csv", folder / name)
    for name, text in LOGS.items():
        (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page != TUTORIAL and scripts(page) + blocks(page, "python")]
)
def test_a_pages_examples_run_and_print_what_it_shows(page, files, server_address, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "files"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("RECGAUGE_SERVER", server_address)
    monkeypatch.setenv("COLUMNS", "100")
    if scripts(page):
        ended = subprocess.run(
            ["sh", "-ec", "".join(scripts(page)).replace(" && ", "\n")], capture_output=True, text=True
        )
        assert ended.returncode == 0, ended.stderr
        for line in "".join(blocks(page, "text")).splitlines():
            assert line in ended.stdout

    local = recgauge.Client.local

    def shared_if_plain(*flags, **options):
        """The shared server saves starting one, unless the example sets options."""
        return local(*flags, **options) if flags or options else recgauge.Client(server_address)

    monkeypatch.setattr(recgauge.Client, "local", shared_if_plain)
    with recgauge.Client(server_address) as gauge:
        names = {"recgauge": recgauge, "result": gauge.evaluate(test="test.csv", recommendations="lists.csv")}
    for code in blocks(page, "python"):
        exec(compile(code, page, "exec"), dict(names))
