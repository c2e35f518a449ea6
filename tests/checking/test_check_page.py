import html
import json
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from errband import check

MARKUP, DOLLARS = "<img src=x onerror=alert(1)></td>", r"cost $\bad{ in $"
TARGET = "</title><script>alert(1)</script> $_$"
# The page forbids scripts, so a page around it looks inside.
INSPECTOR = """<iframe src="check.html" width="700" height="700" onload="
const page = this.contentDocument, all = (q) => [...page.querySelectorAll(q)];
document.body.textContent = JSON.stringify({
  title: page.title,
  text: page.body.textContent,
  widths: all('img').map((e) => e.naturalWidth),
  external: all('script, link, [src]:not([src^=data])').length,
  overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
})"></iframe>"""


def test_the_page_stands_alone_in_a_browser_and_shows_names_as_text(tmp_path):
    rng = np.random.default_rng(0)
    x, level, day = rng.normal(size=(2, 60)), rng.integers(2, size=60), rng.integers(90, size=60)
    frame = pd.DataFrame({MARKUP: x[0], DOLLARS: x[1], "kind": np.array(["$a^$", "<b>"])[level]})
    frame["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")
    frame[TARGET] = x.sum(axis=0) + 2 * level + day / 30 + rng.normal(0, 0.3, 60)
    result = check(frame, TARGET, model="ridge", gaps=True, report=tmp_path / "check.html")

    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if browser is None:
        pytest.skip("Chromium is not installed")
    (inspector := tmp_path / "inspector.html").write_text(INSPECTOR)
    flags = "--headless --no-sandbox --disable-gpu --allow-file-access-from-files --dump-dom"
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = [browser, *flags.split(), *offline, f"--user-data-dir={tmp_path / 'profile'}"]
    shown = subprocess.run(
        [*command, inspector.as_uri()], capture_output=True, encoding="utf-8", timeout=300
    )
    seen = json.loads(html.unescape(re.search(r"<body>(\{.*\})", shown.stdout)[1]))
    assert TARGET in seen["title"]
    for text in (f"gap in {MARKUP}", f"gap in {DOLLARS}", f"Verdict: {result.verdict}."):
        assert text in seen["text"]
    assert len(seen["widths"]) == 4
    assert min(seen["widths"]) > 200
    assert (seen["external"], seen["overflow"]) == (0, 0)
