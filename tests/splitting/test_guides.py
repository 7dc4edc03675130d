import re
import runpy
from pathlib import Path

import pytest

import recgauge

DOCS = Path(__file__).resolve().parents[2] / "docs"


@pytest.mark.parametrize("page", ["splits", "cross-validation", "overfitting", "leakage"])
def test_the_examples_of_a_guide_hold(page, server_address, monkeypatch, tmp_path):
    monkeypatch.setattr(recgauge.Client, "local", lambda: recgauge.Client(server_address))  # Saves starting servers.
    examples = re.findall(r"```python\n(.*?)```", (DOCS / f"{page}.md").read_text(encoding="utf-8"), re.DOTALL)
    assert examples
    for example in examples:
        assert "\nassert " in example
        (tmp_path / "example.py").write_text(example, encoding="utf-8")
        runpy.run_path(str(tmp_path / "example.py"))
