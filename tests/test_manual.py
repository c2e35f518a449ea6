import math
import re
from pathlib import Path

import errband

API = (Path(__file__).parents[1] / "docs" / "api.md").read_text(encoding="utf-8")


def test_the_api_pages_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", API, re.DOTALL)[1], names := {})
    assert names["lower"][0] < math.sin(2) + 1 < names["upper"][0]


def test_every_public_name_exists_and_is_on_the_api_page():
    assert sorted(errband._HOMES) == sorted(errband.__all__)
    for name in errband.__all__:
        assert getattr(errband, name).__doc__ and f"`{name}`" in API
