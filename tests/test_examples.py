"""Every example in the manual runs, page by page, in a folder of small made-up tables.

A study of whole benchmarks, or one that reproduces the paper, is only planned, with --dry-run. Of a
program in benchmarks/, a make target or a cluster's own command, only the name is checked: they
take long, or need a cluster.
"""

import ast
import re
import shlex
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bench import fakes

import errband
from errband import estimators, inference
from errband.bench import resuming
from errband.cli.main import main
from errband.estimators import names
from errband.inference.default import experts
from errband.inference.default.settings import EFFORTS

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if BLOCK.search(page.read_text("utf-8")) and page.name != "tutorial.md"  # see test_campaign.py
]


def experiments(rows, seed, target="yield"):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"temp": rng.uniform(20, 90, rows), "plate": np.resize([1, 2, 3], rows)})
    return frame.assign(**{target: frame.temp / 2 + 3 * frame.plate + rng.normal(size=rows)})


@pytest.fixture
def given(tmp_path, monkeypatch):
    """Write the files that the examples speak of, and return the variables."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    # Only whether the examples run is tested, and that does not turn on the effort.
    monkeypatch.setitem(EFFORTS, "normal", EFFORTS["quick"])
    monkeypatch.setattr(resuming, "open_workers", lambda *_: fakes.Here())
    frame, new = experiments(24, 0), experiments(12, 1).drop(columns="yield")
    files = {"results": frame, "new": new, "candidates": new, "measured": experiments(5, 2)}
    files |= {"table": experiments(24, 0, "strength"), "log": experiments(50, 3, "strength")}
    files |= {"daily": files["log"].assign(day=range(50)), "fresh": experiments(20, 5)}
    for name, table in files.items():
        table.to_csv(f"{name}.csv", index=False)
    frame.to_excel("results.xlsx", index=False)
    (model := errband.make_model("ridge").fit(frame, "yield")).save("yield.errband")
    return {
        "X": frame[["temp", "plate"]],
        "y": frame["yield"],
        "X_new": new,
        "X_fresh": files["fresh"][["temp", "plate"]],
        "y_fresh": files["fresh"]["yield"],
        "frame": frame,
        "model": model,
        "candidates": new,
        "measured": files["measured"],
        "more_rows": experiments(9, 4, "strength"),
        "validation_loss": lambda rate, momentum, epochs: abs(np.log(rate) + 5) + momentum / epochs,
        "errband": errband,
    }


def run_python(block, variables, monkeypatch):
    if not (named := re.match(r"# (\S+\.py)\n", block)):
        exec(block, variables)
    elif named[1].endswith("estimators/names.py"):
        monkeypatch.setattr(names, "_MODELS", names._MODELS | ast.literal_eval(block))
    elif named[1].endswith("experts/__init__.py"):
        scope = vars(experts) | {
            "shallow_trees": import_module(f"{experts.__name__}.shallow_trees")
        }
        for name, entry in eval(block, scope).items():
            monkeypatch.setitem(experts.EXPERTS, name, entry)
    else:
        (path := Path(named[1]).resolve()).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(block, "utf-8")
        for package in (inference, estimators, experts):
            if package.__name__.endswith(f".{path.parent.name}"):
                monkeypatch.setattr(package, "__path__", [*package.__path__, str(path.parent)])


def run_line(line, request, monkeypatch):
    program, *words = shlex.split(line, comments=True)
    if program == "make":
        assert f"\n{words[0]}:" in (ROOT / "Makefile").read_text("utf-8")
    elif program == "python":
        assert (ROOT / words[0]).is_file()
    elif program != "errband":
        recipes = ("dask", "scheduler=$!", "trap", "workers=$(sbatch", "for", "ssh", "done")
        assert program in recipes
    else:
        if words[:2] == ["bench", "run"] and ".csv" not in line:
            monkeypatch.setenv("ERRBAND_DATA", str(request.getfixturevalue("shared") / "data"))
            long = "--datasets" not in words or words[-2:] == ["--out", "paper"]
            words += ["--splits", "0"] + ["--dry-run"] * long
        with pytest.raises(SystemExit) as stop:
            main(words)
        assert stop.value.code == 0, line


@pytest.mark.filterwarnings("ignore::errband.ErrbandWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_pages_examples_run(page, given, request, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    for language, block in BLOCK.findall(page.read_text("utf-8")):
        if language == "dockerfile":
            language, block = "sh", re.search(r"^RUN (errband .*)", block, re.MULTILINE)[1]
        assert language in ("python", "sh") or block.count("[") > 1  # or a synopsis
        if language == "python":
            run_python(block, given, monkeypatch)
        for line in block.replace("\\\n", " ").splitlines() if language == "sh" else ():
            run_line(line, request, monkeypatch)
