"""Several goals, requirements and stopping, where the truth is known."""

import re
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest

from errband import ErrbandError, ErrbandRegressor, ErrbandWarning, suggest
from errband.estimators.several import by_target

pytestmark = pytest.mark.filterwarnings("ignore::errband.ErrbandWarning")
# `a` and `b` trade off along x. Any z above 0 spoils both, so the front is the edge z = 0.
GRID = pd.DataFrame([(x / 20, z / 4) for x in range(21) for z in range(5)], columns=["x", "z"])
BOTH = {"a": "maximize", "b": "minimize"}


def measured(rows, noise=0.02):
    errors = np.random.default_rng(0).normal(0, noise, (2, len(rows)))
    return rows.assign(a=rows.x - rows.z + errors[0], b=rows.x**2 + rows.z + errors[1])


RUNS = measured(GRID[GRID.z > 0].sample(20, random_state=0))


def fit(runs, targets):
    return ErrbandRegressor(effort="quick", n_jobs=1, random_state=0).fit(runs, targets)


@pytest.fixture(scope="module")
def model():
    return fit(RUNS.assign(b=RUNS.b.mask(np.arange(20) == 3)), ["a", "b"])


@pytest.fixture(scope="module")
def single():
    return fit(RUNS.drop(columns="b"), "a")


def test_without_weights_the_picks_spread_along_the_front(model):
    chosen = suggest(model, GRID, 4, goal=BOTH)
    assert (chosen.rows["z"] == 0).all()
    assert np.diff(np.sort(chosen.rows["x"])).min() >= 0.1
    assert np.ptp(chosen.rows["x"]) > 0.5
    assert chosen.prediction == pytest.approx(model.predict(chosen.rows))
    assert all("front" in why for why in chosen.why)
    assert chosen.expected_gain == pytest.approx(chosen.score[0], rel=0.05)


def test_p_best_is_the_chance_that_no_result_dominates_a_measurement(model):
    chosen = suggest(model, GRID[GRID.z > 0.2], 4, goal=BOTH)
    a, b = np.moveaxis(model.predict_dist(chosen.rows).sample(2000, 1), -1, 0)[..., None]
    runs = RUNS.drop(RUNS.index[3])
    beaten = ((a <= runs.a.to_numpy()) & (b >= runs.b.to_numpy())).any(axis=-1)
    assert chosen.p_best == pytest.approx(1 - beaten.mean(axis=0), abs=0.06)


def test_weights_move_the_pick_along_the_front(model):
    goals = ({"a": ("maximize", w), "b": "minimize:1"} for w in (0.1, 1, 10))
    picks = [suggest(model, GRID, 1, goal=goal) for goal in goals]
    low, middle, high = (chosen.rows["x"][0] for chosen in picks)
    assert low < middle < high
    assert "desirability" in picks[0].why[0] and "desirability" in picks[0].summary


def test_a_goal_may_be_a_value(single):
    chosen = suggest(single, vary={"x": (0, 1, 0.01), "z": 0.5}, n=1, goal=0.137)
    assert chosen.rows["x"] == pytest.approx([0.637], abs=0.06)
    nearest = (RUNS.a[RUNS.z == 0.5] - 0.137).abs().min()
    samples = single.predict_dist(chosen.rows).sample(20_000, 0)
    assert chosen.p_best == pytest.approx((np.abs(samples - 0.137) < nearest).mean(0), abs=0.015)


def test_a_known_price_is_traded_against_a_target_and_the_cheaper_of_two_copies_wins(single):
    priced = GRID.assign(price=1 + 9 * GRID.x**2)
    offered = pd.concat([priced.assign(price=priced.price + 1), priced], ignore_index=True)
    chosen = suggest(single, offered, 4, goal={"a": "maximize", "Price": "minimize"})
    assert chosen.rows["price"].tolist() == offered.price[chosen.positions].tolist()
    assert (chosen.positions >= len(GRID)).all() and (chosen.rows["z"] == 0).all()
    assert np.ptp(chosen.rows["price"]) > 3
    assert chosen.best["price"] == pytest.approx(1 + 9 * chosen.best["x"] ** 2)


def test_the_price_of_an_unlisted_run_is_worked_out_only_if_it_is_a_sum(single):
    left, goal = GRID.drop(RUNS.index), {"a": "maximize", "price": "minimize"}
    best = suggest(single, left.assign(price=5 * left.x - left.z), goal=goal).best
    assert best["price"] == pytest.approx(5 * best["x"] - best["z"])
    with pytest.warns(ErrbandWarning, match="'price' is not known for 20 of the 20"):
        assert suggest(single, left.assign(price=left.x**2), goal=goal).best is None


def test_an_input_can_be_a_goal(single):
    vary = {"x": (0, 1, 0.05), "z": 0.25}
    chosen = suggest(single, vary=vary, n=1, goal={"x": "minimize"}, require="a>=0.2")
    assert 0.44 < chosen.rows["x"][0] < 0.56


def test_a_requirement_holds_the_picks_back_and_gives_its_chance(model):
    chosen = suggest(model, GRID, 2, goal={"a": "maximize"}, require=["b<=0.45"])
    assert 0.3 < chosen.rows["x"][0] < 0.75 and chosen.rows["z"][0] == 0
    joint = model.predict_dist(chosen.rows)
    assert chosen.p_required == pytest.approx(joint["b"].cdf(0.45))
    best = RUNS.a[RUNS.b <= 0.45].max()
    assert best < RUNS.a.max()
    assert chosen.p_best == pytest.approx(
        joint.chance_within({"a": (best, None), "b": (None, 0.45)}), abs=1e-3
    )
    assert chosen.best["b_estimate"][0] <= 0.45


@pytest.mark.parametrize("goal", [{"a": "maximize"}, BOTH, {"a": "maximize:2", "b": 0}, None])
@pytest.mark.parametrize("limit", [0.1, -3])
def test_a_requirement_that_no_run_has_met_draws_the_picks_towards_it(model, goal, limit):
    chosen = suggest(model, GRID, 2, goal=goal, require=f"b<={limit}")
    assert chosen.rows["z"][0] == 0 and chosen.rows["x"][0] < 0.4
    assert chosen.best is None and chosen.summary.startswith("No run is likely to meet")
    assert "meet the requirements" in chosen.why[0]
    assert limit > 0 or chosen.score.max() < 1e-3


def test_exploring_serves_every_target_and_heeds_a_requirement(model):
    chosen = suggest(model, GRID, 3, goal="explore", require="b>=1.2")
    assert (measured(chosen.rows.to_pandas()).b > 1).all()
    assert (chosen.prediction.shape, chosen.expected_gain, chosen.p_best) == ((3, 2), None, None)


def test_the_best_run_is_not_the_lucky_one_and_little_is_left_to_gain_once_it_is_found():
    x = np.tile(np.arange(9) / 8, 4)
    y = -8 * (x - 0.75) ** 2 + np.random.default_rng(0).normal(0, 0.15, len(x))
    y[4] = 0.5
    runs, vary = pd.DataFrame({"x": x, "y": y}), {"x": (0, 1, 0.05)}
    done = suggest(fit(runs, "y"), vary=vary, goal="maximize")
    assert (done.best["x"][0], done.best["measured"][0]) == (0.75, pytest.approx(y[6::9].mean()))
    assert done.best["lower"][0] < 0 < done.best["upper"][0] < 0.5
    early = suggest(fit(runs[x < 0.4], "y"), vary=vary, goal="maximize")
    assert done.expected_gain < 0.05 and early.expected_gain > 0.15
    assert re.search(r"best run is:\n.* at x = 0.75.\n.*still expected to gain", done.summary)


def test_the_best_so_far_is_that_under_the_conditions_held_fixed(single):
    chosen = suggest(single, vary={"x": (0, 1, 0.05), "z": 0.75}, n=1, goal="maximize")
    best = RUNS.a[RUNS.z == 0.75].max()
    assert best < RUNS.a.max() - 0.2
    assert chosen.p_best == pytest.approx(1 - single.predict_dist(chosen.rows).cdf(best))
    assert chosen.best["z"].tolist() == [0.75] and "where z = 0.75" in chosen.summary
    with pytest.warns(ErrbandWarning, match="No run has been made where z = 0.6"):
        moved = suggest(single, vary={"x": (0, 1, 0.05), "z": 0.6}, n=1, goal="maximize")
    assert moved.best is None and moved.p_best[0] > 0.3


def test_an_input_that_the_runs_held_constant_is_worth_moving():
    model = fit(RUNS.drop(columns="b").assign(stir=300), "a")
    vary = {"x": (0, 1, 0.25), "z": (0.25, 1, 0.25), "stir": [300, 600]}
    assert 600 in suggest(model, vary=vary, n=2, goal="maximize").rows["stir"]


def test_a_model_without_its_rows_still_spreads_along_the_front(model):
    bare = deepcopy(model)
    for member in by_target(bare).values():
        member.training_rows_ = None
    chosen = suggest(bare, GRID, 3, goal=BOTH)
    assert (chosen.rows["z"] == 0).all() and np.ptp(chosen.rows["x"]) > 0.3
    assert (chosen.p_best, chosen.best, chosen.expected_gain) == (None, None, None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"goal": "maximize"}, "say whose goal"),
        ({"goal": None}, "Give a goal"),
        ({"goal": {"aa": "maximize"}}, "neither a target"),
        ({"goal": {"a": "maximise"}}, "Did you mean 'maximize'"),
        ({"goal": {"a": np.nan}}, "maximize, minimize or a number"),
        ({"goal": {"a": ("maximize", 0)}}, "above 0"),
        ({"goal": {"a": "1:2:3"}}, "one weight"),
        ({"goal": {"a": 1, "A": 2}}, "two goals"),
        ({"goal": {"x": "minimize"}}, "no experiment is needed"),
        ({"require": "x<=1"}, "predicts 'a', 'b'"),
        ({"candidates": GRID[["x"]]}, "needs the column 'z'.*another target"),
        (
            {"candidates": GRID.assign(p=GRID.x.mask(GRID.z == 1)), "goal": {"a": 1, "p": 0}},
            "is no number, but the column is a goal",
        ),
    ],
)
def test_a_bad_aim_is_refused(model, options, message):
    with pytest.raises(ErrbandError, match=message):
        suggest(**{"model": model, "candidates": GRID, "goal": BOTH} | options)
