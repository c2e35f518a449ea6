import numpy as np
import pytest
from bench.made_up import results

from errband.bench.families import NEURAL_LINEAR, tuned
from errband.bench.report.effects import effects
from errband.bench.report.outline import outline
from errband.bench.report.scoreboard import Scoreboard, format_estimate
from errband.bench.uci import NINE
from errband.evaluation.statistics import Estimate


def table(title, *groups):
    sections = outline(Scoreboard(result for group in groups for result in group))
    (found,) = [t for s in sections for t in (*s.tables, *s.details) if t.title.startswith(title)]
    return [list(row.cells) for row in found.rows], found.note


@pytest.mark.parametrize(
    ("values", "splits", "cell"),
    [
        ([-1.0, -3.0], 2, "-2.00 ± 1.00 (2)"),
        ([-1.0], 20, "-1.00 (1/20)"),
        ([-1.0, "oops", None, -3.0], 4, "-2.00 ± 1.00 (2/4, 1 failed, 1 missing)"),
        (["oops"], 1, "(0/1, 1 failed)"),
        ([-1.0, -np.inf], 2, "-inf (2)"),
    ],
)
def test_a_cell_says_which_splits_are_behind_it(values, splits, cell):
    rows, _ = table("Standard splits: test log", results("gp", values, splits=splits))
    assert rows[0] == ["gp", cell]


@pytest.mark.parametrize(
    ("estimate", "text"),
    [((0.000234, 0.00001), "0.000234 ± 0.000010"), ((1234.5, 20), "1234 ± 20")],
)
def test_an_rmse_keeps_three_digits_at_any_scale(estimate, text):
    assert format_estimate(Estimate(*estimate), "rmse") == text


def test_published_figures_stand_under_the_same_model_with_their_source():
    rows, note = table(
        "Standard splits: test log",
        results("bn-bo-2:tune=true", [-1.0]),
        results("bn-bo-2", [-1.0]),
    )
    assert [row[1] for row in rows[:5]] == [
        "-1.00 (1)",
        "-0.95 ± 0.10",
        "-1.00 (1)",
        "-0.99 ± 0.10",
        "-0.16",
    ]
    assert "Ober & Rasmussen 2019, tables 2, 9" in note


def test_only_complete_cells_are_judged_against_the_papers():
    groups = results("pbp-1", [-9.0, -9.1]), results("pbp-1", [-9.0, -9.1], "boston", splits=20)
    rows, _ = table("Standard splits: cells against", *groups)
    assert rows[0] == ["pbp-1", "test log likelihood", "0", "0", "1"]


def test_ranks_use_shared_splits_and_put_a_failure_last():
    groups = results("gp", [-1.0, -1.0, "oops", -1.0]), results("ridge", [-2.0, -2.0, -2.0, None])
    rows, note = table("Mean ranks", *groups)
    assert rows == [["ridge", *["1.67 ± 0.33"] * 2], ["gp", *["1.33 ± 0.33"] * 2]]
    assert "Over 3 splits" in note
    assert "1 split that only some of the models have run is left out" in note


def on_all_tables(model, value):
    return [result for name in NINE for result in results(model, [value], name)]


def test_published_ranks_are_shown_only_for_the_papers_whole_group_and_splits():
    groups = [on_all_tables(name, -1.0 - i) for i, name in enumerate(tuned(NEURAL_LINEAR))]
    assert table("Mean ranks of the tuned", *groups)[0][0][:3] == [
        "map-1:tune=true",
        "1.00 ± 0.00",
        "8.28 ± 0.18",
    ]
    assert len(table("Mean ranks of the tuned", *groups[:9])[0][0]) == 3
    assert len(table("Mean ranks of the tuned", groups[0][1:], *groups[1:])[0][0]) == 3


@pytest.mark.parametrize(
    ("title", "better", "worse", "word", "published"),
    [
        ("tuning", "map-1:tune=true", "map-1", "improves", "improves"),
        ("slice", "reg-nl-1:tune=true,slice=false", "reg-nl-1:tune=true", "worsens", "worsens"),
    ],
)
def test_verdicts_point_the_right_way_for_both_scores(title, better, worse, word, published):
    groups = results(better, [-1.0] * 8), results(worse, list(np.linspace(-3, -2, 8)))
    (ours,), _ = table(f"The effect of {title}", *groups)
    assert ours[1:] == [f"{word}, p = 0.0078 (8)"] * 2 + [""] * 2
    whole = on_all_tables(better, -1.0), on_all_tables(worse, -2.0)
    (_, theirs), _ = table(f"The effect of {title}", *whole)
    assert theirs[1:] == [published, "not significant", "", ""]


def test_the_plotted_change_is_with_less_without():
    board = Scoreboard(results("map-1:tune=true", [-1.0]) + results("map-1", [-3.0]))
    (tuning,) = effects(board)
    assert tuning.differences(board, "standard", "yacht", "log_likelihood")["map-1"].mean == 2
    assert tuning.differences(board, "standard", "yacht", "rmse")["map-1"].mean == -2


def test_the_posters_tables_have_their_published_rows():
    depths = [results(f"pbp-{depth}", [-float(depth)]) for depth in (1, 2, 3)]
    rows, _ = table("Test RMSE by depth: pbp", *depths)
    assert [row[2] for row in rows] == ["2.00 (1)", "0.85 ± 0.05"]
    assert table("One hidden layer: time", *depths)[0][1] == ["  published", "12"]
    rules = [results("pbp-1", [-4.0], protocol=f"active-{rule}") for rule in ("variance", "random")]
    assert table("Active learning", *rules)[0][1][1:] == ["5.388 ± 0.339", "4.058 ± 0.158"]


def test_problems_are_listed_by_cause():
    rows, _ = table("Jobs without", results("gp", ["oops", "oops", -1.0, "oops", None]))
    assert [row[3:] for row in rows] == [["0-1,3", "oops"], ["4", "not finished"]]
