import importlib
import math
import re
from pathlib import Path

import pandas as pd
import pytest

import errband

ROOT = Path(__file__).parents[1]
API = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")


def test_the_api_pages_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", API, re.DOTALL)[1], names := {})
    assert names["lower"][0] < math.sin(2) + 1 < names["upper"][0]


def test_every_public_name_exists_and_is_in_the_reference():
    assert all(hasattr(errband, name) for name in errband.__all__)
    reference = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    assert sorted(re.findall(r"^::: errband\.(\w+)", reference, re.M)) == sorted(errband.__all__)


@pytest.mark.parametrize(
    ("page", "label", "protocol", "score", "first_split"),
    [
        ("README.md", "standard splits", "standard", "log_likelihood", 0),
        ("README.md", "90% intervals hold", "standard", "coverage", 0),
        ("README.md", "gap splits", "gap", "log_likelihood", 0),
        ("README.md", "in the gaps, they hold", "gap", "coverage", 0),
        ("docs/default-model.md", "splits 5–19, log likelihood", "standard", "log_likelihood", 5),
        ("docs/default-model.md", "splits 5–19, coverage", "standard", "coverage", 5),
    ],
)
def test_quoted_scores_are_the_committed_ones(page, label, protocol, score, first_split):
    scores = pd.read_csv(ROOT / "benchmarks" / "scores.csv")
    scores = scores[(scores.model == "default") & (scores.protocol == protocol)]
    assert set(scores.revision) == {errband.ErrbandRegressor.revision}
    means = scores[scores.split >= first_split].groupby("dataset")[score].mean()
    cells = [f"{m:.0%}" if score == "coverage" else f"{m:.2f}".replace("-", "−") for m in means]
    assert f"| {label} | {' | '.join(cells)} |" in (ROOT / page).read_text(encoding="utf-8")


def test_the_default_models_other_tables_are_those_of_the_committed_scores(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    small, ablation = map(importlib.import_module, ["small_tables", "ablation"])
    page = (ROOT / "docs" / "default-model.md").read_text(encoding="utf-8")
    for lines in (small.table(small.SEALED), small.table(small.OPEN), ablation.table()):
        assert "\n".join(lines) in page
    assert set(pd.read_csv(ablation.SCORES).revision) == {errband.ErrbandRegressor.revision}


def test_the_campaigns_figures_are_the_committed_ones(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    campaigns = importlib.import_module("suggest_campaigns")
    lines = campaigns.table(results := pd.read_csv(campaigns.RESULTS))
    assert set(results.groupby(["problem", "method"]).seed.nunique()) == {20} and len(lines) == 7
    assert "\n".join(lines) in (ROOT / "docs" / "suggesting.md").read_text(encoding="utf-8")


def test_the_figures_round_lightgbm_are_the_committed_ones(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    lines = importlib.import_module("around_arena").table()
    assert "\n".join(lines) in (ROOT / "docs" / "in-service.md").read_text(encoding="utf-8")
