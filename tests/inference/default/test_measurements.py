"""The formulas for weights, known errors and limits, each against an independent computation."""

from dataclasses import replace

import numpy as np
import pytest
from inference.default.tasks import make_task, measured_unevenly
from scipy import integrate, optimize, stats

from errband import Predictive
from errband.core.errors import ErrbandWarning
from errband.distributions.fitted_maps import estimated_map
from errband.distributions.operations import on_scale
from errband.distributions.warp import Warp
from errband.inference.default import known_noise, limits, modes, weighting
from errband.inference.default.blend import BlendObjective
from errband.inference.default.experts import EXPERTS, kernel_members, process_tuning
from errband.inference.default.known_noise import KnownNoise
from errband.inference.default.prediction import Prediction
from errband.inference.observations import Observations


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def likelihoods(observed, df, location, variance):
    dist, y = stats.t(df, location, np.sqrt(variance)), observed.values
    return np.select([observed.side < 0, observed.side > 0], [dist.cdf(y), dist.sf(y)], dist.pdf(y))


def test_the_blends_likelihood(rng):
    predictions = Prediction(rng.normal(size=(2, 40)), *rng.uniform(0.1, 0.5, (2, 2, 40)))
    observed = measured_unevenly(rng, rng.normal(size=40))
    roles = {name: EXPERTS[name].roles for name in ("smooth_networks", "process")}
    objective = BlendObjective(predictions, observed, roles, np.zeros(2), np.array([1.0, 0]))
    blend = objective.blend(z := rng.normal(size=9) / 2)
    location, noise, model = blend.apply(predictions)[:3]
    each = likelihoods(observed, blend.df, location, noise + model + observed.known_sd**2)
    assert objective(z)[0] * 40**0.5 == pytest.approx(z @ z / 2 - observed.weights @ np.log(each))


def test_the_modes_likelihood(rng):
    parts = np.array([rng.normal(size=40), *rng.uniform(0.1, 1, (2, 40))])
    observed = measured_unevenly(rng, rng.normal(size=40))
    shape = modes.Modes(rng.normal(size=(3, 3, 8)) / 4, np.array([[-2.0, 2], [-1, 0]]), 0.1)
    centres, noises, shares = shape.apply(*parts[:2])
    each = likelihoods(observed, modes.DF, centres, noises + parts[2] + observed.known_sd**2)
    expected = observed.weights @ np.log((shares * each).sum(axis=0))
    assert shape.score(parts, observed)[0] == pytest.approx(expected)


def test_the_likelihood_and_gradient_of_the_noises_sizes(rng):
    observed, own = measured_unevenly(rng, rng.normal(size=40)), rng.uniform(0.1, 1, 40)
    observed.known_sd[:10] = np.nan
    objective, z = known_noise.SizesObjective(observed, np.zeros(40), own), rng.normal(size=3)

    def loss(z):
        known, size = objective.sizes(z)
        added = np.nan_to_num(known.factor * observed.known_sd**2, nan=known.unstated)
        prior = stats.norm.logpdf(z[[0, 2]]).sum() + stats.t.logpdf(z[1], 3)
        return -prior - observed.weights @ np.log(likelihoods(observed, 8, 0, size * own + added))

    found = np.sqrt(40) * (objective(z)[0] - objective(0 * z)[0])
    assert found == pytest.approx(loss(z) - loss(0 * z))
    assert np.sqrt(40) * objective(z)[1] == pytest.approx(optimize.approx_fprime(z, loss), rel=1e-4)


def test_the_process_gives_each_row_its_own_noise_and_no_weight_narrows_it(rng):
    x, y = rng.normal(size=(30, 2)), rng.normal(size=30)
    observed = replace(measured_unevenly(rng, y), censoring=None)
    task = replace(make_task(x, y), observed=observed)
    k = process_tuning.tune_covariance(x, y, task.sources, False)
    member = kernel_members.fit_member(task, lambda _: k, [0])[0]
    noise = (k.noise_variance + observed.known_sd**2) / np.minimum(observed.weights, 1)
    prior = k.between(k.embed(task.x), k.embed(task.x)) + 1  # the last layer has a bias too
    gain = prior @ np.linalg.inv(prior + np.diag(noise))
    found = member.predict(task.x)
    assert found.location == pytest.approx(gain @ y, abs=1e-4)
    assert found.variance == pytest.approx(np.diag(prior - gain @ prior), abs=1e-4)


@pytest.mark.parametrize(("limit", "side"), [(-3.0, -1), (0.2, -1), (2.5, -1), (1.0, 1)])
def test_a_stand_in_teaches_what_its_limit_does(limit, side):
    """The function is N(0.5, 0.7) and the noise has a variance of 0.3."""
    observed = Observations(np.array([limit]), censoring=np.array([1.0 * side]))
    exact = limits.stand_ins(observed, np.array([0.5]), np.array([1.0]))
    gain = 0.7 / (1 + exact.known_variance[0])
    f = np.linspace(-9, 9, 4001)
    mass = stats.norm.pdf(f, 0.5, 0.7**0.5) * stats.norm.cdf(side * (f - limit) / 0.3**0.5)
    assert 0.5 + gain * (exact.values[0] - 0.5) == pytest.approx(np.average(f, weights=mass))
    assert 0.7 * (1 - gain) == pytest.approx(np.cov(f, aweights=mass, ddof=0))


def test_the_moments_of_censored_values_are_scipys(rng):
    y = rng.normal(3, 2, 2000)
    side = 1.0 * (y > 6) - (y < 3)
    data = stats.CensoredData(y[side == 0], left=[3] * sum(side < 0), right=[6] * sum(side > 0))
    assert limits.censored_moments(y.clip(3, 6), side) == pytest.approx(stats.norm.fit(data), 0.01)


@pytest.mark.parametrize("low", [-3.0, -20.0])
@pytest.mark.parametrize("sd", [0.1, 0.4, 0.7, 3.0, 30.0])
def test_an_error_on_a_log_scale_gives_the_convolution(sd, low):
    log = Warp(1.0, 1.0, 1.0, low, 3.0)
    own = Predictive([[0.0]], 0.2, 0.05, df=8)
    known = KnownNoise(known_noise.scale_share(8))
    dist, exact = on_scale(known.added_to(own, np.array([sd]), log), log), on_scale(own, log)
    ends = dist.interval(0.9)
    assert dist.mean() == pytest.approx(exact.mean(), abs=0.15 * sd)
    assert dist.std() == pytest.approx(np.hypot(exact.std(), sd), rel=0.25)

    def cdf(y):
        def below(t):
            return stats.t.pdf(t, 8, 0, 0.5) * stats.norm.cdf(y, log.to_target(t), sd)

        t = np.linspace(-8, 8, 4001)
        return integrate.trapezoid(below(t), t)

    assert [cdf(end[0]) for end in ends] == pytest.approx([0.05, 0.95], abs=0.03)


def test_the_typical_precision_covers_nine_rows_in_ten(rng):
    sds, location = rng.choice([0.1, 1.0], 20_000), rng.normal(size=20_000)
    known = KnownNoise().with_typical(Observations(location, None, sds), location, 0 * sds + 0.01)
    errors = rng.normal(0, np.sqrt(0.01 + sds**2))
    inside = np.abs(errors) < 1.645 * np.sqrt(0.01 + known.variances(None, location))
    assert inside.mean() == pytest.approx(0.9, abs=0.007)


def test_weights_add_up_to_their_effective_number_and_none_has_over_a_tenth():
    weights = weighting.counted(Observations(np.zeros(40), np.repeat([1.0, 3], 20)))[0].weights
    assert weights.sum() == pytest.approx(80**2 / 200)
    with pytest.warns(ErrbandWarning, match="cut down in 1 of the 40"):
        weights = weighting.counted(Observations(np.zeros(40), np.r_[1e6, np.ones(39)]))[0].weights
    assert weights[0] / weights.sum() == pytest.approx(0.1)


def test_a_map_from_censored_and_weighted_scores_finds_their_true_spread(rng):
    scores, limit = rng.normal(0.5, 2, 4000), rng.normal(size=4000)
    spoilt, side = np.arange(4000) % 4 == 0, -1.0 * (scores < limit)
    knots = estimated_map(np.maximum(scores, limit) + 9 * spoilt, np.inf, side, 1e-6**spoilt)
    levels = np.array([-1.645, 0, 1.645])
    assert knots.backward(levels) == pytest.approx(0.5 + 2 * levels, abs=0.25)
