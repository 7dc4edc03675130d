import re
import tomllib
from pathlib import Path

import pytest

from tests.server.metrics.test_plugins import install
from tests.servers import running_server

pytestmark = pytest.mark.slow

PAGE = (Path(__file__).resolve().parents[3] / "docs" / "plugins.md").read_text(encoding="utf-8")


def test_the_tutorials_metric_is_served_and_passes_its_check(tmp_path, monkeypatch):
    module, call, check = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    project = tomllib.loads(re.search(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1])["project"]
    assert list(project["entry-points"]["recgauge"].values()) == [project["name"].replace("-", "_")]
    with running_server(env=install(tmp_path, project["name"], module)) as server:
        exec(call.replace("127.0.0.1:50051", server.address), {})
    monkeypatch.syspath_prepend(tmp_path)
    exec(check, {})
