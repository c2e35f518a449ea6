"""Situations in which a method can look sure and be wrong."""

import numpy as np
import pandas as pd
import pytest

from errband import ErrbandError, ErrbandRegressor, ErrbandWarning, check, read_table
from errband.inference.default import fitting
from errband.inference.folds import assign_folds

pytestmark = pytest.mark.filterwarnings("ignore::errband.ErrbandWarning")


def fit(x, y, **options):
    return ErrbandRegressor(random_state=0, **options).fit(x, y)


def quick_fit(x, y, **options):
    """For what every effort does alike: the scales, bounds, flags and notices."""
    return fit(x, y, effort="quick", **options)


def wavy(rows, seed, noise=0.2):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, (rows, 3))
    return x, 5 + np.sin(2 * x[:, 0]) + 0.5 * x[:, 1] + noise * rng.normal(size=rows)


@pytest.fixture(scope="module")
def reference():
    x, y = wavy(80, 0)
    new = wavy(300, 1)[0]
    return x, y, new, fit(x, y).predict_dist(new)


def test_pure_noise_is_covered():
    rng = np.random.default_rng(0)
    shares = []
    for _ in range(5):
        x, y = rng.normal(size=(1060, 10)), rng.normal(size=1060)
        shares.append(fit(x[:60], y[:60]).predict_dist(x[60:]).covers(y[60:]).mean())
    assert 0.85 <= np.mean(shares) <= 0.95


def departures(dist, expected, factor=1, shift=0):
    """The typical change of a mean, in sds, and of an sd's logarithm."""
    means = ((dist.mean() - shift) / factor - expected.mean()) / expected.std()
    return np.sqrt(
        np.mean(np.square([means, np.log(dist.std() / factor / expected.std())]), axis=1)
    )


def test_the_targets_units_matter_less_than_the_seed(reference):
    # A last digit can switch a ReLU on, after which that network's training takes another path.
    x, y, new, expected = reference
    others = (ErrbandRegressor(random_state=seed).fit(x, y) for seed in range(1, 4))
    spread = np.max([departures(model.predict_dist(new), expected) for model in others], axis=0)
    assert spread.max() < 0.3
    for factor, shift in [(1e6, 0), (1e-6, 0), (1, 1e9)]:
        dist = fit(x, y * factor + shift).predict_dist(new)
        assert (departures(dist, expected, factor, shift) < spread).all()


def test_a_constant_target_and_two_rows_are_refused():
    x, y = wavy(30, 0)
    with pytest.raises(ErrbandError, match="same value in every row"):
        fit(x, np.full(30, 2.5))
    with pytest.raises(ErrbandError, match="Too few rows"):
        fit(x[:2], y[:2])


@pytest.mark.parametrize("rows", [3, 5])
def test_a_handful_of_rows_gives_wide_intervals_and_a_warning(rows):
    shares = []  # one such table can be unlucky, so the promise is about their average
    for seed in range(12):
        x, y = wavy(rows + 300, 100 + seed)
        with pytest.warns(ErrbandWarning, match=f"only {rows} rows"):
            dist = fit(x[:rows], y[:rows]).predict_dist(x[rows:])
        shares.append(dist.covers(y[rows:]).mean())
    assert np.mean(shares) + 2 * np.std(shares) / np.sqrt(len(shares)) >= 0.88


@pytest.mark.parametrize("columns", [[0, 0, 0, 1, 1], [3, 3]])
def test_identical_and_constant_columns_give_honest_intervals(columns):
    x, y = wavy(560, 2)
    x = np.c_[x, np.ones(560)][:, columns]
    assert 0.8 <= fit(x[:60], y[:60]).predict_dist(x[60:]).covers(y[60:]).mean() <= 0.98


def test_model_uncertainty_rises_in_a_gap_and_keeps_growing_outside():
    rng = np.random.default_rng(0)
    x = rng.uniform(1.5, 5, 120) * rng.choice([-1, 1], 120)
    model = fit(x[:, None], np.sin(x) + 0.1 * rng.normal(size=120))
    at = lambda *points: model.predict_dist(np.array(points)[:, None]).model_std()  # noqa: E731
    assert at(0.0)[0] > 3 * at(-3.0, 3.0).max()
    assert (np.diff(at(4, 6, 8, 12, 20, 100)) > 0).all()
    assert (np.diff(at(-4, -6, -8, -12, -20, -100)) > 0).all()


def test_intervals_follow_noise_that_grows():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 3, 6600)
    y = np.sin(2 * x) + (0.05 + 0.3 * x) * rng.normal(size=len(x))
    inside = fit(x[:600, None], y[:600]).predict_dist(x[600:, None]).covers(y[600:])
    for third in range(3):
        assert 0.85 <= inside[x[600:].astype(int) == third].mean() <= 0.95


@pytest.mark.parametrize("factor", [1000, -1000])
def test_one_wild_target_is_named_and_moves_little(reference, factor):
    x, y, new, expected = reference
    y = np.where(np.arange(len(y)) == 17, factor * y, y)
    with pytest.warns(ErrbandWarning, match="row 18 "):
        dist = fit(x, y).predict_dist(new)
    assert np.median(np.abs(dist.mean() - expected.mean()) / expected.std()) < 0.2
    assert np.median(dist.std() / expected.std()) == pytest.approx(1, abs=0.2)


def test_a_wrong_target_inside_the_range_is_named():
    x, y = wavy(150, 3, noise=0.03)
    row = np.argmin(y)
    y[row] = y.max() - 0.1
    with pytest.warns(ErrbandWarning, match=f"row {row + 1} .*worth checking"):
        assert fit(x, y).state_.diagnostics.suspect[0] == row


def replicated_coverages(seed):
    rng = np.random.default_rng(seed)
    points, truth = wavy(1030, 4 + seed, noise=0)
    measure = lambda rows: truth[rows] + 0.15 * rng.normal(size=len(rows))  # noqa: E731
    rows = np.repeat(np.arange(30), 4)
    model = fit(points[rows], measure(rows))
    for again in (np.repeat(np.arange(30), 30), np.arange(30, 1030)):
        yield model.predict_dist(points[again]).covers(measure(again)).mean()


def test_replicates_hold_at_measured_and_at_new_inputs():
    # One small table's own coverage is off by several points, so a few are averaged.
    coverages = [list(replicated_coverages(seed)) for seed in range(5)]
    assert np.mean(coverages, axis=0).min() >= 0.83


def test_a_skewed_target_gets_a_transform_whatever_its_origin():
    x, y = wavy(1150, 5, noise=0.4)
    y = np.exp(y)
    model, moved = quick_fit(x[:150], y[:150]), quick_fit(x[:150], 1e4 - 3 * y[:150])
    assert model.setup_.target.skew.bend > 0
    assert moved.setup_.target.skew.bend == pytest.approx(-model.setup_.target.skew.bend)
    dist = model.predict_dist(x[150:])
    assert 0.85 <= dist.covers(y[150:]).mean() <= 0.95
    assert np.isfinite(dist.logpdf(-1e6)).all()


def test_bounds_hold_everything_inside_and_carry_mass():
    x, y = wavy(2200, 6, noise=0.4)
    y = np.clip(y - 4.6, 0, 1.5)
    dist = quick_fit(x[:200], y[:200], bounds=(0, 1.5)).predict_dist(x[200:])
    for values in (dist.mean(), *dist.interval(0.99), dist.sample(20, random_state=0)):
        assert values.min() >= 0 and values.max() <= 1.5
    assert dist.cdf(0).mean() == pytest.approx((y == 0).mean(), abs=0.05)
    assert 0.85 <= dist.covers(y[200:]).mean() <= 0.95


def test_a_bound_is_suggested_but_never_assumed():
    x, y = wavy(60, 7, noise=1.0)
    with pytest.warns(ErrbandWarning, match=r"bounds=\(0, None\)"):
        model = quick_fit(x, y - y.min())
    assert model.predict_dist(x).interval()[0].min() < 0


def new_groups_coverage(seed):
    rng = np.random.default_rng(seed)
    group = np.repeat(np.arange(230), 8)
    traits = rng.normal(size=(230, 2))[group]  # enough for a model to recognise a group by
    x = np.c_[traits, rng.normal(size=len(group))]
    y = x[:, 2] + rng.normal(size=230)[group] + 0.1 * rng.normal(size=len(group))
    model = ErrbandRegressor(effort="quick", random_state=0).fit(
        x[:240], y[:240], groups=group[:240]
    )
    return model.predict_dist(x[240:]).covers(y[240:]).mean()


def test_groups_calibrate_for_new_groups():
    # With 30 groups, one table's coverage has a standard error of about five points.
    assert np.mean([new_groups_coverage(seed) for seed in range(4)]) >= 0.82


def test_unfamiliar_values_are_flagged_and_less_sure(shared):
    table = read_table(shared / "data/tables/direct_arylation.csv").drop("entry").to_pandas()
    model = quick_fit(table.sample(150, random_state=0), "yield", bounds=(0, 100))
    rows = table.sample(40, random_state=1)
    ordinary = model.predict_dist(rows)
    for column, value in [("Ligand_SMILES", "new"), ("Temp_C", np.nan), ("Temp_C", 200)]:
        changed = rows.assign(**{column: value})
        assert all(column in flag for flag in model.flags(changed))
        dist = model.predict_dist(changed)
        assert (dist.model_variance > ordinary.model_variance).all()
        # In the target's units, a bound squeezes a row whose prediction has moved towards it.
        assert np.mean(dist.model_std() > ordinary.model_std()) >= 0.9


def test_a_change_in_a_constant_column_is_flagged_and_less_sure():
    x, y = wavy(40, 8)
    frame = pd.DataFrame(x, columns=list("abc")).assign(pressure=1.0)
    for rows, changed in [
        (frame, frame.assign(pressure=5.0)),
        (frame.to_numpy(), np.c_[x, [5] * 40]),
    ]:
        model = quick_fit(rows, y)
        assert all("out_of_range" in flag for flag in model.flags(changed))
        assert (
            model.predict_dist(changed).model_std() > model.predict_dist(rows).model_std()
        ).all()


@pytest.mark.parametrize("zeros", [0.8, 0.95])
def test_a_target_that_is_mostly_one_value_keeps_its_spread(zeros):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2300, 3))
    y = (rng.random(len(x)) > zeros) * np.exp(0.5 * x[:, 0] + 0.5 * rng.normal(size=len(x)))
    dist = quick_fit(x[:300], y[:300]).predict_dist(x[300:])
    assert dist.covers(y[300:]).mean() >= 0.86
    assert 0.3 < np.median(dist.std()) / y.std() < 3


def test_the_kept_rows_do_not_follow_the_callers_array():
    x, y = wavy(20, 9)
    model, first = fit(x, y), x[0, 0]
    x[:] = 0
    assert model.training_rows_.table[model.training_rows_.table.names[0]][0] == first


def test_replicates_recorded_with_small_differences_are_held_out_together():
    rng = np.random.default_rng(0)
    x, y = (np.repeat(part, 2, axis=0) for part in wavy(20, 10))
    x, y = x + rng.normal(0, 0.005, x.shape), y + rng.normal(0, 0.01, 40)
    folds = assign_folds(x, None, 5, rng)[0]
    assert (folds[::2] == folds[1::2]).all()
    assert check(x, y, model="ridge").replicates == 20
    for rows, inputs in [(30, 1), (600, 1), (200, 5)]:
        assert assign_folds(rng.uniform(size=(rows, inputs)), None, 5, rng)[1].all()


def test_bounds_do_no_harm_when_every_target_is_at_one():
    x = wavy(40, 11)[0]
    model = fit(x, np.where(x[:, 0] > 0, 100.0, 0), bounds=(0, 100))
    low, high = model.predict([[-1.5, 0, 0], [1.5, 0, 0]])
    assert low < 10 and high > 90


def test_slips_are_named_before_they_can_spoil_a_model():
    x, y = wavy(40, 12)
    with pytest.raises(ErrbandError, match="target in row 40"):
        fit(x, np.r_[y[1:], 9.9e37])
    with pytest.warns(ErrbandWarning, match="12345 in row 40"):
        model = fit(np.r_[x[:-1], [[0, 0, 12345]]], y)
    with pytest.raises(ErrbandError, match="face value"):
        model.update(x[:1] + 0.01, 100 * y[:1], quick=True)


def test_many_columns_do_not_flatter_the_held_out_errors():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2260, 150))
    y = x[:, 0] + rng.normal(size=2260)
    model = fit(x[:260], y[:260])
    assert model.state_.diagnostics.rmse * y[:260].std() > 0.95  # the noise's sd is 1
    assert model.predict_dist(x[260:]).covers(y[260:]).mean() >= 0.86


def test_draws_are_finite_a_rounding_error_from_a_gaps_end():
    x = np.tile([-1.0, 0, 1], 10)[:, None]
    model = fit(x, x[:, 0] + np.random.default_rng(0).normal(0, 0.1, 30))
    assert np.isfinite(model.sample_function([[0.3 - 0.1 * 3], [-0.5]], 5, random_state=0)).all()


def test_a_quick_update_with_expected_zeros_does_not_make_them_less_likely():
    x = np.linspace(-2, 2, 80)[:, None]
    model = fit(
        x, np.maximum(x[:, 0] + np.random.default_rng(0).normal(0, 0.1, 80), 0), bounds=(0, None)
    )
    deep = np.linspace(-1.5, -0.5, 60)[:, None]
    before = model.predict_dist(deep).location.mean()
    after = model.update(deep, np.zeros(60), quick=True).predict_dist(deep).location.mean()
    assert after < before + 0.02


def test_new_patients_are_covered(cases):
    table = pd.read_csv(cases / "patients.csv")
    old, new = (table[table.test == part].drop(columns="test") for part in (0, 1))
    assert fit(old, "y").predict_dist(new).covers(new.y).mean() >= 0.8


def test_a_mistyped_input_neither_stretches_the_range_nor_hides_the_input():
    x, y = wavy(400, 13)
    x[0, 0] = 3000
    model, slips = fit(x[:100], y[:100]), np.array([[3000, 0, 0], [20, 0, 0], [1, 0, 0]])
    assert model.flags(slips).tolist() == ["out_of_range:x0"] * 2 + [""]
    assert (model.predict_dist(slips).std()[:2] > 1).all()
    assert np.std(model.predict(x[100:]) - y[100:]) < 0.3


def test_the_middle_of_a_very_wide_gap_is_flagged_but_not_between_a_designs_levels():
    x, y = wavy(60, 14)
    x[:, 0] += 50 * (np.arange(60) % 2)
    x[:, 1] = np.resize([0, 1, 10], 60)
    assert quick_fit(x, y).flags([[25, 5, 0], [3, 5, 0]]).tolist() == ["in_gap:x0", ""]


def test_copied_rows_add_no_evidence(monkeypatch):
    # More rows may sort the inputs in another order, which acts as another seed would.
    monkeypatch.setattr(fitting, "in_own_order", lambda data: (data, np.arange(data.x.shape[1])))
    x, y = wavy(315, 15)
    once, rows = fit(x[:15], y[:15]), np.tile(np.arange(15), 20)
    with pytest.warns(ErrbandWarning, match="285 of the 300 rows .* allow_repeats"):
        copied = fit(x[rows], y[rows])
    assert departures(copied.predict_dist(x[15:]), once.predict_dist(x[15:])).max() < 0.1
    assert quick_fit(x[rows], y[rows], allow_repeats=True).state_.diagnostics.rows == 300
    with pytest.raises(ErrbandError, match="copies of only 2"):
        fit(x[rows % 2], y[rows % 2])


def test_the_order_of_the_columns_makes_no_difference():
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"a": rng.normal(size=24), "b": list("pqr") * 8, "c": rng.uniform(size=24)})
    y = x.a + (x.b == "q") + rng.normal(0, 0.2, 24)
    first, second = (fit(each, y).predict_dist(x) for each in (x, x[["c", "b", "a"]]))
    np.testing.assert_allclose(first.interval(0.9), second.interval(0.9), atol=1e-6)
