"""The manual's links lead somewhere, and its references leave nothing out."""

import os
import re

import pytest

import recgauge
import recgauge_plugin
from recgauge._results.base import Result
from recgauge.v1 import service_pb2, table_pb2
from recgauge_server.errors import Reason
from tests.manual.pages import FENCED, PAGES, ROOT


def links(page):
    """Each relative link's file, from the root, and its anchor."""
    for target in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", FENCED.sub("", PAGES[page])):
        path, _, anchor = target.partition("#")
        yield os.path.relpath((ROOT / page).parent / path, ROOT) if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", (ROOT / page).read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def unnamed(names, page):
    return [name for name in names if not re.search(rf"`@?(recgauge\.)?(Client\.)?{name}[`(]", PAGES[page])]


@pytest.mark.parametrize("page", PAGES)
def test_every_relative_link_resolves(page):
    broken = [
        (path, anchor)
        for path, anchor in links(page)
        if not (ROOT / path).exists() or (anchor and anchor not in anchors(path))
    ]
    assert not broken


def test_the_readme_links_to_every_page():
    assert PAGES.keys() - {path for path, _ in links("README.md")} == {"README.md"}


def test_the_python_page_names_every_export_method_and_reason_of_the_client():
    methods = [name for kind in (recgauge.Client, Result) for name in dir(kind) if not name.startswith("_")]
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "client").rglob("*.py"))
    reasons = set(re.findall(r'reason="([A-Z_]+)"', source)) - set(Reason)
    assert not unnamed([*recgauge.__all__, *methods, *reasons], "docs/python.md")


def test_the_plugin_page_names_every_export():
    assert not unnamed(recgauge_plugin.__all__, "docs/plugins.md")


def test_the_grpc_page_names_every_call_reason_and_form_of_table():
    calls = service_pb2.DESCRIPTOR.services_by_name["EvaluationService"].methods_by_name
    assert not unnamed([*calls, *Reason, *table_pb2.Table.DESCRIPTOR.fields_by_name], "docs/grpc.md")
