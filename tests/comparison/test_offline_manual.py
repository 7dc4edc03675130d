import re
import runpy
from pathlib import Path

import recgauge

PAGE = Path(__file__).resolve().parents[2] / "docs" / "comparing.md"


def test_the_examples_in_the_manual_hold(server_address, monkeypatch, tmp_path):
    monkeypatch.setattr(recgauge.Client, "local", lambda: recgauge.Client(server_address))  # Saves starting servers.
    examples = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    assert examples
    for example in examples:
        (tmp_path / "example.py").write_text(example, encoding="utf-8")
        runpy.run_path(str(tmp_path / "example.py"))
