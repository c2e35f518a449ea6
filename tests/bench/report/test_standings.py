import csv
import itertools
from importlib.resources import files

import numpy as np
import pytest
from bench import made_up
from matplotlib.text import Text

from errband.bench.arena import TASKS
from errband.bench.report.arena_plot import arena_plot
from errband.bench.report.benchmark_page import write_report
from errband.bench.report.outline import outline
from errband.bench.report.scoreboard import Scoreboard
from errband.bench.report.standings import arena_tables, published_methods

BEST = np.nanmin([method.rmse for method in published_methods()], axis=0)


def results(model, ratios):
    return [
        made_up.results(model, [r if isinstance(r, str) else -r * best], f"arena-{t}", "arena")[0]
        for t, best, r in zip(TASKS, BEST, ratios, strict=False)
    ]


def test_the_published_figures_are_those_of_the_source(shared):
    with open(shared / "data/arena/published.csv") as file:
        source = {(m, t): (rmse, seconds) for t, m, rmse, seconds in list(csv.reader(file))[1:]}
    text = files("errband.bench").joinpath("arena_published.csv").read_text("utf-8")
    assert source == {
        (line["name_at_source"], table): (line[f"{table}_rmse"], line[f"{table}_seconds"])
        for line in csv.DictReader(text.splitlines())
        for table in TASKS
        if line[f"{table}_rmse"]
    }


def test_a_model_is_ranked_among_the_published_by_its_geometric_mean():
    table, _ = arena_tables(Scoreboard(results("ridge", [1.21, 1.0] * 4)))
    rows = {row.cells[1]: row.cells for row in table.rows}
    assert len(rows) == 65
    assert rows["TabPFN-3 (default)"][:5] == (
        "1",
        "TabPFN-3 (default)",
        "pretrained",
        "1.008",
        "15.7",
    )
    assert rows["CatBoost (tuned + ensemble)"][2:5] == ("", "1.118", "15412")
    assert rows["ridge"][:7] == ("16", "ridge", "run here", "1.100", "0.500", "1.210", "1.000")


@pytest.mark.parametrize("ratios", [[0.9] * 7, [0.9] * 7 + ["it failed"]])
def test_a_model_without_all_eight_tables_has_no_score(ratios):
    board = Scoreboard(results("gp", ratios))
    assert arena_tables(board)[0].rows[-1].cells == (
        "",
        "gp",
        "run here",
        "",
        "",
        *["0.900"] * 7,
        "",
    )


def test_the_plot_names_the_efforts_and_no_two_labels_overlap():
    scores = {"default": 1.05, "default:effort=quick": 1.055, "ridge": 1.9}
    board = Scoreboard(r for model, score in scores.items() for r in results(model, [score] * 8))
    figure = arena_plot(board)
    figure.draw_without_rendering()
    labels = {text.get_text(): Text.get_window_extent(text) for text in figure.axes[0].texts}
    assert len(labels) == 15
    assert {"errband, normal: 1.050", "errband, quick: 1.055", "ridge: 1.900"} < set(labels)
    assert not any(a.overlaps(b) for a, b in itertools.combinations(labels.values(), 2))


def test_the_report_holds_the_plot_and_writes_it_as_an_image(tmp_path):
    board = Scoreboard(results("gp", [1.2]))
    write_report(tmp_path, board, outline(board))
    assert (tmp_path / "arena.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "report.html").read_text("utf-8").count("<img") == 1
