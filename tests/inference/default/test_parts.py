"""Each formula of the default model against an independent computation."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from inference.default.tasks import make_task, measured_unevenly
from scipy import optimize, stats
from sklearn.gaussian_process.kernels import Matern

from errband import ErrbandRegressor, load
from errband.distributions.warp import Warp
from errband.inference.default import blend, gaps, modes, pilot, training
from errband.inference.default.calibration import Calibration
from errband.inference.default.experts import EXPERTS, kernel_members, process_tuning
from errband.inference.default.input_range import InputRange, Ramps
from errband.inference.default.prediction import Prediction
from errband.inference.default.settings import Settings
from errband.inference.folds import assign_folds
from errband.inference.last_layer import RowSummary, conditioned, known_noise_posterior
from errband.inference.likelihood import log_likelihood
from errband.inference.observations import Observations

FOUR = ("smooth_networks", "stepped_networks", "forest", "process")
ROLES = {name: EXPERTS[name].roles for name in FOUR}
PRIORS = np.array([EXPERTS[name].prior for name in FOUR])


def fit_blend(predictions, y):
    return blend.fit_blend(predictions, Observations(y), ROLES, PRIORS, Settings())


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def assert_gradient(function, point):
    numeric = optimize.approx_fprime(point, lambda p: function(p)[0], 1e-6)
    np.testing.assert_allclose(function(point)[1], numeric, atol=1e-4 * np.abs(numeric).max())


def made_up_predictions(rng, rows):
    truth = rng.normal(size=rows)
    locations = truth + rng.normal(size=(4, rows)) * np.array([[0.05], [0.5], [0.5], [0.5]])
    noise = np.tile(rng.uniform(-2, -0.5, rows), (4, 1))
    return truth, Prediction(locations, rng.uniform(0, 1e-3, (4, rows)), noise)


def test_the_likelihood_is_a_density_inside_and_a_mass_at_a_bound():
    scores = log_likelihood(np.ones(3), np.full(3, 2.0), np.array([5.0]), np.array([0, -1, 1]))
    t = stats.t(5, scale=2)
    np.testing.assert_allclose(scores, [t.logpdf(1), t.logcdf(1), t.logsf(1)])


def test_the_covariances_evidence_and_gradient(rng):
    x, y = rng.normal(size=(25, 4)), rng.normal(size=25)
    squash, known = rng.uniform(0.5, 2, (3, 4)), rng.uniform(0, 0.5, len(y))
    objective = process_tuning._Objective(squash, x, y, np.array([0, 2, 2, 5]), known)
    point = rng.normal(size=7) / 2
    assert_gradient(objective, point)
    k = objective.covariance(point)
    u, v = k.embed(x)
    dense = k.curved * Matern(nu=2.5)(u) + k.linear * v @ v.T + 1
    dense += np.diag(k.noise_variance + known)
    prior = np.sum((point / objective.prior_sd) ** 2) / 2 - 12.5 * np.log(2 * np.pi)
    assert objective(point)[0] == pytest.approx(
        prior - stats.multivariate_normal(cov=dense).logpdf(y)
    )


def test_the_process_and_its_blind_prediction_are_the_dense_formulas(rng):
    x = rng.normal(size=(40, 2)).astype(np.float32)
    y = np.sin(x[:, 0]) + 0.1 * rng.normal(size=40)
    task, new = make_task(x, y), rng.normal(size=(9, 2)) * 2
    covariance = process_tuning.tune_covariance(x, y, task.sources, pooled=False)
    member, blind = kernel_members.fit_member(task, lambda rows: covariance, [1])
    k = member.covariance
    between = lambda a, b: k.between(k.embed(a), k.embed(b)) + 1  # noqa: E731  (and the bias)
    cases = [
        (member.predict(new), np.arange(40), new),
        (blind, task.training(1), x[task.held_out(1)]),
    ]
    for prediction, rows, at in cases:
        cross = between(at, x[rows])
        gain = cross @ np.linalg.inv(
            between(x[rows], x[rows]) + k.noise_variance * np.eye(len(rows))
        )
        np.testing.assert_allclose(prediction.location, gain @ y[rows], atol=1e-5)
        expected = np.diag(between(at, at) - gain @ cross.T)
        np.testing.assert_allclose(prediction.variance, expected, rtol=1e-3)


def test_conditioning_equals_a_fit_on_all_the_rows(rng):
    features, y, noise = rng.normal(size=(30, 4)), rng.normal(size=30), rng.uniform(0.1, 1, 30)
    first, whole = (
        known_noise_posterior(RowSummary.of(features[:n], y[:n], 1 / noise[:n]), 2, 1, 1)
        for n in (20, 30)
    )
    added = conditioned(first, features[20:], y[20:], noise[20:])
    np.testing.assert_allclose(added.mean, whole.mean, atol=1e-8)
    np.testing.assert_allclose(added.root @ added.root.T, whole.root @ whole.root.T, atol=1e-8)


def test_the_blends_gradient_with_weights_sds_and_sides(rng):
    truth, predictions = made_up_predictions(rng, 60)
    observed = measured_unevenly(rng, truth + rng.normal(size=60))
    objective = blend.BlendObjective(predictions, observed, ROLES, PRIORS, np.array([2, 1, 0, 0]))
    assert_gradient(objective, rng.normal(size=11) / 2)


def test_the_blend_finds_the_good_expert_and_the_noise(rng):
    truth, predictions = made_up_predictions(rng, 3000)
    y = truth + 2 * np.exp(predictions.log_noise[0]) * rng.standard_t(5, 3000)
    fitted = fit_blend(predictions, y)
    assert fitted.weights[0] > 0.85
    assert fitted.exponent == pytest.approx(1, abs=0.15)
    assert fitted.df == pytest.approx(5, abs=1.5)


def test_averaging_narrows_the_scale_by_the_members_share(rng):
    rows = 20_000
    first, second = np.sqrt(0.3) * rng.normal(size=(2, rows))
    own = blend.Blended(first, np.ones(rows), np.zeros(rows), None, None)
    t = np.sqrt(0.7) * rng.normal(size=rows)
    narrowed = Calibration(None, 8.0, 1.0).for_average(own, second, Observations(t), members=5)
    assert 1 - narrowed.narrowing == pytest.approx(0.7 + 0.3 / 5, abs=0.02)


def test_the_modes_gradient_with_weights_sds_and_sides(rng):
    parts = np.array([rng.normal(size=50), *rng.uniform(0.1, 1, (2, 50))])
    observed = measured_unevenly(rng, rng.normal(size=50))
    start = modes.Modes(rng.normal(size=(3, 3, 8)) / 4, np.array([[-2.0, 2], [-1, 0]]), 0.1)

    def score(flat):
        trial = replace(start, coefficients=flat[:-1].reshape(3, 3, 8))
        return trial.score(parts * [[1], [1], [np.exp(flat[-1])]], observed)

    assert_gradient(score, np.r_[start.coefficients.ravel(), 0.3])


def test_modes_are_kept_for_clusters_but_not_for_plain_or_whole_number_noise(rng):
    parts = np.array([rng.normal(size=2000), np.ones(2000), np.full(2000, 1e-3)])
    clusters = rng.choice([-1, 1], 2000) + 0.2 * rng.normal(size=2000)
    plain = parts[0] + rng.standard_t(8, 2000)
    kept = [
        modes.fit_shape(parts, 8.0, Observations(y), 0.1) is not None
        for y in (parts[0] + clusters, plain, np.round(parts[0] + clusters))
    ]
    assert kept == [True, False, False]


def test_the_gap_term_is_a_brownian_bridge_in_variance_and_in_draws(rng):
    x = np.repeat([[-1.0], [1.0], [2.0]], 5, axis=0)
    known = InputRange.fit(x, np.array([True]))
    fitted = gaps.Gaps.fit(x, np.array([True]), lambda rows: 0.5 * rows[:, 0], 0.5, rng, Settings())
    new = np.array([[-0.5], [0.5], [1.0], [5.0]])
    expected = np.zeros((4, 4))
    expected[:2, :2] = 0.045 * np.array([[0.5 * 1.5, 0.5 * 0.5], [0.5 * 0.5, 1.5 * 0.5]]) / 2
    expected[3, 3] = 3 * 0.05 + 9 * 0.4 + 0.05 / 0.25
    doubts = np.array([np.full(4, 0.01), np.full(4, 0.05)])
    expected[:2, :2] *= 1 + (2 * 0.01 + 0.4 * 0.05) / (0.375 + 0.05) / (0.25 * 0.045)
    np.testing.assert_allclose(fitted.variance(new, doubts, known), 0.25 * np.diag(expected))
    drawn = np.cov(fitted.draw(new, doubts, known, 40_000, rng).T)
    tolerance = 0.03 * np.sqrt(np.outer(np.diag(expected), np.diag(expected)))
    assert (np.abs(drawn / 0.25 - expected) <= tolerance).all()


def test_a_target_at_a_bound_moves_to_the_mean_beyond_it():
    side, y = np.array([-1.0, 0, 1, 1]), np.array([0, 0.5, 1, 1])
    prediction = Prediction(np.array([0.2, 1.3, 90]), np.zeros(3), np.full(3, np.log(0.5)))
    guide = SimpleNamespace(predict=lambda x: (prediction, None))
    moved = training._past_the_bounds(make_task(np.zeros((4, 1)), y, side), guide).y
    below = stats.norm(0.2, 0.5).expect(ub=0, conditional=True)
    above = stats.norm(1.3, 0.5).expect(lb=1, conditional=True)
    np.testing.assert_allclose(moved, [below, 0.5, above, 1 + training._FARTHEST_PAST])


def test_many_equal_targets_cannot_draw_the_noise_down_to_it(rng):
    y = np.r_[np.zeros(150), rng.uniform(1, 3, 350)]
    locations = y + rng.normal(size=(4, 500)) / 2
    locations[2, :150] = 0  # as a forest does, whose trees then also agree
    predictions = Prediction(locations, np.tile(y > 0, (4, 1)) / 4, np.zeros((4, 500)))
    noise = fit_blend(predictions, y).apply(predictions).noise
    assert noise.min() > 0.1 * np.mean((locations[2] - y) ** 2)


def test_folds_keep_replicates_and_groups_whole(rng):
    point = rng.integers(40, size=200)
    x = rng.normal(size=(40, 3))[point]
    for labels, (folds, _) in [
        (point, assign_folds(x, None, 5, rng)),
        (point % 7, assign_folds(x, point % 7, 5, rng)),
    ]:
        assert len(set(zip(labels, folds, strict=True))) == len(set(labels))
        assert set(folds) == set(range(5))


def test_a_member_learns_from_no_row_that_it_is_judged_on(rng):
    x = rng.normal(size=(4000, 2))[np.r_[:4000, :1000]]
    task = make_task(x, x[:, 0], dealt=assign_folds(x, None, 5, rng))
    for fold in task.fold_numbers:
        parts = [task.training(fold), task.held_out(fold), task.paired(fold)]
        assert all(map(len, parts))
        learnt, *blind = (set(x[rows, 0]) for rows in parts)
        assert not any(learnt & rows for rows in blind)
        assert np.sort(np.concatenate(parts)).tolist() == list(range(5000))


def test_the_ramps_of_an_input_rise_between_its_quantiles(rng):
    x = np.c_[rng.normal(size=64), rng.integers(2, size=64)]
    values = Ramps.stepped(x, np.array([True, False])).apply(x)
    knots = np.quantile(x[:, 0], [0, 1 / 3, 2 / 3, 1])
    expected = 2 * np.clip((x[:, :1] - knots[:-1]) / np.diff(knots), 0, 1)
    np.testing.assert_allclose(values, np.c_[x, expected - expected.mean(axis=0)], atol=1e-5)


def test_candidate_warps_standardise_and_invert(rng):
    y = -np.exp(rng.normal(size=200))
    warps = pilot.candidate_warps(y)
    assert len(warps) == 3 and warps[0] == Warp(y.mean(), y.std())
    for warp in warps:
        t = warp.to_latent(y)
        np.testing.assert_allclose([t.mean(), t.std()], [0, 1], atol=1e-9)
        np.testing.assert_allclose(warp.to_target(warp.to_latent(y * 9 + 5)), y * 9 + 5)


def test_the_blends_shares_and_loadings_make_up_its_model_variance(rng):
    truth, predictions = made_up_predictions(rng, 200)
    fitted = fit_blend(predictions, truth + rng.normal(size=200))
    novel = predictions._replace(variance=predictions.variance * 100)
    blended = fitted.apply(novel)
    parts = (blended.shares * novel.variance + blended.loadings**2).sum(axis=0)
    np.testing.assert_allclose(parts, blended.model)
    assert blended.shares[-1].max() == pytest.approx(Settings().novelty, rel=0.02)


@pytest.mark.parametrize("name", EXPERTS)
def test_the_model_can_be_fitted_and_saved_without_any_one_expert(rng, name, tmp_path):
    class Ablated(ErrbandRegressor):
        _efforts = {"normal": Settings(without=(name,))}  # noqa: RUF012

    x = rng.uniform(-2, 2, (360, 2))
    y = np.maximum(x[:, 0] + rng.normal(0, 0.2, 360), -1)
    Ablated(bounds=(-1, None), random_state=0).fit(x[:80], y[:80]).save(tmp_path / "m")
    model = load(tmp_path / "m")
    assert set(model.state_.ordinary.experts) == set(EXPERTS) - {name}
    assert model.predict_dist(x[80:]).covers(y[80:]).mean() > 0.78
    assert np.std(model.predict(x[80:]) - y[80:]) < 0.25
