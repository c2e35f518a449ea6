import base64
import csv
import html
import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from bench.made_up import results

from errband.bench.report.benchmark_page import write_report
from errband.bench.report.outline import outline
from errband.bench.report.scoreboard import Scoreboard

HOSTILE = "=<script>alert(1)</script>$\\bad{$.csv:收率"
ERROR = "ValueError: </pre><img src=x onerror=alert(1)>"
# The page forbids scripts, so a page around it looks inside.
INSPECTOR = """<iframe src="report.html" width="1000" height="700" onload="
const page = this.contentDocument, all = (q) => [...page.querySelectorAll(q)];
document.body.textContent = JSON.stringify({
  headings: all('h2').map((e) => e.textContent),
  cells: all('th, td').map((e) => e.textContent),
  widths: all('img').map((e) => e.naturalWidth),
  external: all('script, link, [src]:not([src^=data])').length,
  deadLinks: all('a').filter((e) => !page.querySelector(e.hash)).length,
  overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
})"></iframe>"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    board = Scoreboard(
        results("map-1", [-1.0, ERROR, None, -900.0], HOSTILE)
        + results("map-1:tune=true", [-1.0, -2.0, -np.inf, -1.0], HOSTILE)
        + results("_mine:make", [-1.0, -2.0], HOSTILE)
        + results("pbp-1", [-1.0, -2.0], protocol="active-random")
        + results("pbp-1", [-1.0], "cubic", "toy")
    )
    folder = tmp_path_factory.mktemp("report")
    write_report(folder, board, outline(board))
    return folder


def test_the_page_stands_alone_in_a_browser_and_shows_text_as_text(folder):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if browser is None:
        pytest.skip("Chromium is not installed")
    (folder / "inspector.html").write_text(INSPECTOR)
    flags = "--headless --no-sandbox --disable-gpu --allow-file-access-from-files --dump-dom"
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    profile, address = f"--user-data-dir={folder / 'profile'}", (folder / "inspector.html").as_uri()
    command = [browser, *flags.split(), *offline, profile, address]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300).stdout
    seen = json.loads(html.unescape(re.search(r"<body>(\{.*\})", dom)[1]))
    assert seen["headings"] == [
        "Jobs without scores",
        "Standard splits",
        "_mine:make on the same standard splits",
        "Ranks",
        "Tuning",
        "Active learning",
        "Toy problems",
    ]
    assert {HOSTILE, ERROR, "-450.50 ± 449.50 (2/4, 1 failed, 1 missing)"} <= set(seen["cells"])
    assert len(seen["widths"]) == 4 + 2 + 2 + 1 + 1
    assert min(seen["widths"]) > 200
    assert (seen["external"], seen["deadLinks"], seen["overflow"]) == (0, 0, 0)


def test_the_page_opens_with_what_is_missing(folder):
    page = (folder / "report.html").read_text("utf-8")
    assert '<p class="warning">Only 11 of 13 jobs have scores: 1 failed and 1 did not' in page
    assert base64.b64decode(re.search(r'base64,([^"]+)', page)[1]).startswith(b"\x89PNG")


def test_the_exports_hold_every_job_and_every_table(folder):
    def read(name):
        return (folder / name).read_text("utf-8")

    jobs = [
        job for job in csv.DictReader(read("scores.csv").splitlines()) if job["model"] == "map-1"
    ]
    assert [job["status"] for job in jobs] == ["done", "failed", "missing", "done"]
    assert jobs[0]["dataset"] == f"'{HOSTILE}"
    cell = next(
        row for row in csv.DictReader(read("summary.csv").splitlines()) if row["model"] == "map-1"
    )
    assert [cell[name] for name in ("mean", "splits_done", "splits_failed", "splits")] == [
        "-450.5",
        "2",
        "1",
        "4",
    ]
    tables = read("report.html").count("<table>")
    assert read("tables.md").count("\n### ") == read("tables.tex").count(r"\begin{table}") == tables
