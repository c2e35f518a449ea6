import importlib
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from bench import fakes

from errband.bench.report.paper_tables import JointScoreboard
from errband.bench.report.score_tables import agreement_tables
from errband.bench.report.scoreboard import Scoreboard
from errband.bench.results import Outcome, Result, Slot


@pytest.fixture
def scores(monkeypatch):
    pytest.importorskip("fcntl")
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module("record_scores")


def line(scores, model, split, revision):
    outcome = Outcome(dict.fromkeys(scores.DIGITS, -0.25), {"curve": [2.5, 1.0]})
    return scores.to_line(Result(Slot("gap", "yacht", model, split), 6, outcome), revision)


def test_the_documented_tables_are_those_of_the_committed_scores(scores):
    for path, text in scores.generated_files().items():
        agree = path.read_text("utf-8") == text
        assert agree, f"{path.name} is out of date: run `python benchmarks/record.py --tables`"


def test_merges_at_the_same_time_lose_nothing(scores, tmp_path):
    lines = [line(scores, "map-1:tune=true,width=3", split, 1) for split in range(24)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda each: scores.merge([each], tmp_path / "s.csv"), lines))
    assert scores.read_lines(tmp_path / "s.csv") == lines
    assert scores.to_result(lines[0]).outcome.series == {"curve": [2.5, 1.0]}


def test_a_model_keeps_only_its_highest_revision(scores, tmp_path):
    lines = [
        line(scores, *job) for job in [("gp", 0, 1), ("gp", 1, 2), ("gp", 2, 1), ("ridge", 0, 1)]
    ]
    for each in lines:
        scores.merge([each], tmp_path / "s.csv")
    assert scores.read_lines(tmp_path / "s.csv") == [lines[1], lines[3]]


def test_only_an_untuned_line_of_the_papers_protocol_serves_for_both(scores):
    lines = [line(scores, model, 0, 1) for model in ("map-1", "map-2:tune=true")]
    slots = [r.slot for r in scores.to_results(e | {"protocol": "paper-gap"} for e in lines)]
    assert [slot.protocol for slot in slots] == ["paper-gap", "gap", "paper-gap"]
    assert slots[1].model == "map-1"


def test_only_jobs_without_scores_at_the_current_revision_are_run(scores, monkeypatch):
    record, jobs = (
        importlib.import_module("record"),
        fakes.jobs("gp", study="gap", data=fakes.dataset("yacht")),
    )
    now = record.revision(jobs[0].model)
    lines = [line(scores, "gp", 0, now), line(scores, "gp", 1, now - 1)]
    monkeypatch.setattr(record, "read_lines", lambda: lines)
    assert record.lacking(jobs) == jobs[1:]


def test_the_manual_counts_the_cells_of_the_committed_scores(scores):
    board = Scoreboard(scores.to_results(scores.read_lines()))
    manual = (scores.ROOT / "docs" / "neural-linear.md").read_text("utf-8")
    boards = {"errband's": board, "the paper's": JointScoreboard(board)}
    for kind, protocol in product(("standard", "gap"), boards):
        summary, _ = agreement_tables(boards[protocol], kind)
        better, within, worse = sum(
            np.array(counts, int)
            for models, score, *counts in (row.cells for row in summary.rows)
            if models.startswith(("neural linear", "mfvi")) and score == "test log likelihood"
        )
        share = (better + within) / (better + within + worse)
        assert f"| {kind} | {protocol} | {better} | {within} | {worse} | {share:.0%} |" in manual
