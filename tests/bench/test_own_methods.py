"""A researcher's own method: scored on what it gives, and compared only on the same splits."""

import csv
from pathlib import Path

import numpy as np
import pytest
from bench import fakes
from bench.made_up import results
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

from errband.bench import scoring
from errband.bench.report.exports import exports
from errband.bench.report.outline import as_markdown, outline
from errband.bench.report.same_splits import same_split_tables
from errband.bench.report.score_plots import score_plot
from errband.bench.report.scoreboard import Scoreboard
from errband.core.errors import ErrbandError

MINE = "mine:model"


class Band:
    def fit(self, X, y):
        return self

    def predict_interval(self, X, level):
        return np.full(len(X), 8.0), np.full(len(X), 8 + 5 * level)


def pipeline():
    return make_pipeline(LinearRegression())


def rmse_rows(*groups):
    board = Scoreboard(result for group in groups for result in group)
    rows = same_split_tables(board, "standard", MINE)[1].rows
    return {row.cells[:2]: row.cells[2] for row in rows}


def test_a_partial_run_meets_recorded_scores_of_the_same_splits():
    with open(Path(__file__).parents[2] / "benchmarks" / "scores.csv", encoding="utf-8") as file:
        lines = [line for line in csv.reader(file) if line[:3] == ["standard", "boston", "ridge"]]
    ridge = np.array([float(line[7]) for line in lines if int(line[3]) < 7])
    mine = np.linspace(2, 2.6, 7)
    rows = rmse_rows(results(MINE, list(-mine), "boston", splits=20))
    p_value = stats.wilcoxon(ridge, mine).pvalue
    expected = f"{ridge.mean():.2f} ± {stats.sem(ridge):.2f} (worse, p = {p_value:.2g})"
    assert rows["ridge", "recorded"] == expected


def test_a_model_that_lacks_a_split_is_left_out_and_a_failure_is_a_loss():
    rows = rmse_rows(
        results(MINE, [-1.0, -1.1, *["oops"] * 10], "own:y"),
        results("gp", [-2.0], "own:y"),
        results("ridge", [-2.0] * 12, "own:y"),
    )
    assert list(rows) == [(MINE, "run here"), ("ridge", "run here")]
    assert "(better, p" in rows["ridge", "run here"]


@pytest.mark.parametrize("count", [3, 20])
def test_published_figures_appear_only_with_every_split(count):
    board = Scoreboard(results("pbp-1", [-2.0] * count, "boston", splits=20))
    sections = outline(board)
    legend = score_plot(board, "standard", "log_likelihood", ["pbp-1"]).legends[0]
    shown = [
        "published" in as_markdown(sections),
        "best Bayesian" in as_markdown(sections),
        "2015" in exports(board, sections)["summary.csv"],
        len(legend.get_texts()) > 1,
    ]
    assert shown == [count == 20] * 4


def test_points_and_intervals_are_scored_on_what_they_give(tmp_path):
    names = f"{__name__}:pipeline", f"{__name__}:Band", fakes.LINE, "constant"
    jobs = fakes.jobs(*names, splits=[0])
    ran = fakes.run(tmp_path, jobs)
    points, band = (result.outcome.scores for result in ran[:2])
    data, test = jobs[0].trial.dataset, jobs[0].trial.test_rows
    line = LinearRegression().fit(np.delete(data.x, test, 0), np.delete(data.y, test))
    y = data.y[test]
    assert points["rmse"] == pytest.approx(np.mean((line.predict(data.x[test]) - y) ** 2) ** 0.5)
    pinball = sum(np.maximum(u * (y - q), (u - 1) * (y - q)) for u, q in [(0.05, 8), (0.95, 12.5)])
    assert band["interval_score"] == pytest.approx(20 * pinball.mean())
    assert (band["width"], band["coverage"]) == (4.5, np.mean((y >= 8) & (y <= 12.5)))
    assert not {"log_likelihood", "coverage"} & points.keys()
    assert not {"log_likelihood", "rmse"} & band.keys()
    tables = {t.title: t for section in outline(Scoreboard(ran)) for t in section.tables}
    for title in ("Mean ranks of all models", "Standard splits: test log likelihood"):
        assert {row.cells[0] for row in tables[title].rows} == set(names[2:])
    plotted = Scoreboard(ran).models_with
    assert set(plotted("standard", "log_likelihood")) == set(names[2:])
    assert set(plotted("standard", "rmse")) == set(names) - {names[1]}


@pytest.mark.parametrize(
    ("ends", "message"), [(np.zeros((2, 2)), "a pair"), (([0, 2], [1, 1]), "above the upper for 1")]
)
def test_a_senseless_interval_is_an_error(ends, message):
    model = Band()
    model.predict_interval = lambda X, level: ends
    with pytest.raises(ErrbandError, match=message):
        scoring.predict(model, np.zeros((2, 1)))
