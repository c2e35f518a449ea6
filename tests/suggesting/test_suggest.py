from copy import copy

import numpy as np
import pandas as pd
import pytest

from errband import ErrbandError, ErrbandWarning, load, make_model, suggest

# Two equal peaks, at 2 and at 8, which the measurements straddle.
X = np.array([0, 0.5, 1, 3, 3.5, 4, 4.5, 5, 5.5, 6, 6.5, 7, 9, 9.5, 10])
Y = np.cos((X - 2) * np.pi / 3) + np.random.default_rng(0).normal(0, 0.05, len(X))
GRID = pd.DataFrame({"x": np.arange(201) / 20})


def fitted(y=Y, name="gp", **options):
    return make_model(name, random_state=0, **options).fit(pd.DataFrame({"x": X}), y)


@pytest.fixture(scope="module")
def model():
    return fitted()


@pytest.mark.parametrize(("goal", "sign"), [("maximize", 1), ("minimize", -1)])
def test_a_batch_covers_both_peaks(goal, sign):
    model = fitted(sign * Y)
    chosen = suggest(model, GRID, 2, goal=goal)
    assert np.sort(chosen.rows["x"]) == pytest.approx([2, 8], abs=0.4)
    assert chosen.rows["x"].tolist() == GRID.x[chosen.positions].tolist()
    assert chosen.score[0] >= chosen.score[1] > 0
    samples = model.predict_dist(chosen.rows).sample(20_000, 0)
    assert chosen.p_best == pytest.approx((sign * samples > Y.max()).mean(axis=0), abs=0.01)


def test_a_crowd_of_near_copies_does_not_hide_the_other_peak(model):
    first, second = suggest(model, GRID, 2, goal="maximize").rows["x"]
    crowd = np.r_[first + np.linspace(-0.01, 0.01, 20_000), second + 0.1]
    assert 20_000 in suggest(model, pd.DataFrame({"x": crowd}), 2, goal="maximize").positions


@pytest.mark.parametrize("goal", ["maximize", "explore"])
def test_a_pending_experiment_sends_the_next_elsewhere(model, goal):
    first = suggest(model, GRID, 1, goal=goal)
    second = suggest(model, GRID, 1, goal=goal, pending=first.rows)
    assert sorted([first.rows["x"][0], second.rows["x"][0]]) == pytest.approx([2, 8], abs=0.5)


def test_measured_and_doubled_candidates_are_skipped_unless_repeats_are_allowed(model):
    offered = pd.DataFrame({"x": [3.0, 2.0, 2.0, 0.1 * 3 * 10, 7.0, 8.0, -0.0]})
    with pytest.warns(ErrbandWarning, match="Only 2"):
        assert sorted(suggest(model, offered, goal="maximize").positions) == [1, 5]
    again = suggest(model, offered, 5, goal="maximize", allow_repeats=True)
    assert sorted(again.positions) == [0, 1, 4, 5, 6]
    with pytest.raises(ErrbandError, match="allow_repeats"):
        suggest(model, X[:, None], goal="explore")


def test_a_batch_spreads_over_untried_levels():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"ligand": list("ABC") * 10, "x": rng.uniform(size=30)})
    model = make_model("ridge").fit(frame, [0, 3, 1] * 10 + rng.normal(0, 0.1, 30))
    vary = {"ligand": list("ABCDEF"), "x": (0.1, 0.9, 0.02)}
    with pytest.warns(ErrbandWarning, match="never"):
        chosen = suggest(model, n=3, goal="maximize", vary=vary)
    assert sorted(chosen.rows["ligand"]) == list("DEF")


def test_the_seed_fixes_the_batch(model):
    first, second = (suggest(model, GRID, goal="explore", random_state=3) for _ in range(2))
    assert first.score.tolist() == second.score.tolist()
    assert first.p_best is None


def test_a_best_at_the_bound_cannot_be_beaten_but_can_be_matched():
    model = fitted(np.minimum(Y, 0.4), bounds=(None, 0.4))
    with pytest.warns(ErrbandWarning, match="nothing can beat it"):
        chosen = suggest(model, GRID, 3, goal="maximize")
    assert chosen.p_best.tolist() == [0, 0, 0]
    assert chosen.prediction[0] > 0.3


def test_a_model_without_its_rows_says_what_it_cannot_know(model, tmp_path):
    model = copy(model)
    model.training_rows_ = None
    model.save(tmp_path / "m.errband")
    with pytest.warns(ErrbandWarning, match="best so far is not known"):
        chosen = suggest(load(tmp_path / "m.errband"), GRID, 2, goal="maximize")
    assert chosen.p_best is None
    assert np.sort(chosen.rows["x"]) == pytest.approx([2, 8], abs=0.4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"goal": "maximise"}, "Did you mean 'maximize'"),
        ({"n": 0}, "whole number"),
        ({"level": 90}, "between 0 and 1"),
        ({"vary": {"x": (0, 1)}}, "not both"),
        ({"candidates": None}, "either"),
        ({"candidates": GRID[:0]}, "candidates, not 0"),
        ({"model": fitted(name="constant")}, "constant offers no joint draws"),
    ],
)
def test_a_bad_request_is_refused(model, options, message):
    with pytest.raises(ErrbandError, match=message):
        suggest(**{"model": model, "candidates": GRID, "goal": "explore"} | options)
