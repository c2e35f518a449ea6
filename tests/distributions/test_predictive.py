from itertools import pairwise

import numpy as np
import pytest
from scipy import integrate, stats

from errband import ErrbandError, Predictive
from errband.distributions import student
from errband.distributions.operations import concatenate
from errband.distributions.warp import Warp

BENT = Warp(3.0, 2.0, 0.6, -1.5, 2.0)
KINDS = {
    "normal": (1, {"warp": Warp(5.0, 3.0)}),
    "student": (1, {"df": 3.5}),
    "mixture": (4, {"df": [3.5, 8, 100, np.inf]}),
    "many": (40, {"df": 200}),
    "bent": (2, {"df": 5, "warp": BENT}),
    "bent left": (1, {"warp": Warp(0.0, 1.0, -0.8, -2.0, 1.0)}),
    "bounded": (3, {"df": 6, "bounds": (-0.5, 1.0)}),
    "bent and bounded": (1, {"df": 4, "warp": BENT, "bounds": (2.0, np.inf)}),
}


@pytest.fixture(params=KINDS)
def dist(request):
    count, options = KINDS[request.param]
    rng = np.random.default_rng(0)
    noise, model = rng.uniform(0.05, 0.6, (2, 3, count))
    weights = rng.dirichlet(np.ones(count), 3)
    return Predictive(rng.normal(size=(3, count)), noise, model, weights=weights, **options)


def integral(row, function):
    """∫ function between the bounds, split where the integrand is steep."""
    cuts = row.ppf(np.array([[0], [0.01], [0.5], [0.99], [1]])).ravel()
    return sum(
        integrate.tanhsinh(
            lambda v: function(v.reshape(-1, 1)).reshape(v.shape), a, b, rtol=1e-7
        ).integral
        for a, b in pairwise(np.unique(cuts))
    )


def expectation(row, function):
    low, high = row.bounds
    density = lambda v: np.where((v > low) & (v < high), np.exp(row.logpdf(v)), 0)  # noqa: E731
    atoms = sum(function(b) * np.exp(row.logpdf(b)[0]) for b in row.bounds if np.isfinite(b))
    return atoms + integral(row, lambda v: function(v) * density(v))


def test_the_density_gives_the_mass_the_mean_and_the_sd(dist):
    row = dist[1]
    mean, sd = row.mean()[0], row.std()[0]
    assert expectation(row, np.ones_like) == pytest.approx(1, abs=1e-4)
    assert expectation(row, lambda v: v) == pytest.approx(mean, abs=2e-3 * sd)
    assert expectation(row, lambda v: (v - mean) ** 2) == pytest.approx(sd**2, rel=5e-3)


def test_the_cdf_inverts_the_quantiles_and_has_the_density_as_its_slope(dist):
    for q in (1e-9, 0.05, 0.5, 0.8, 1 - 1e-6):
        y = dist.ppf(q)
        free = (y > dist.bounds[0]) & (y < dist.bounds[1])
        np.testing.assert_allclose(dist.cdf(y)[free], q, rtol=1e-6)
        assert (dist.cdf(y) >= q * (1 - 1e-6)).all()
        if 0.01 < q < 0.99:
            slope = (dist.cdf(y + 1e-6) - dist.cdf(y - 1e-6)) / 2e-6
            np.testing.assert_allclose(slope[free], np.exp(dist.logpdf(y))[free], rtol=1e-4)


def test_samples_have_a_uniform_transform(dist):
    samples = dist.sample(4000, random_state=0)
    assert samples.shape == (4000, 3)
    assert stats.kstest(dist.pit(samples).ravel(), "uniform").pvalue > 1e-3


def test_noise_and_model_variance_add_up(dist):
    np.testing.assert_allclose(dist.noise_std() ** 2 + dist.model_std() ** 2, dist.std() ** 2)


def test_crps_is_twice_the_mean_pinball_loss(dist):
    q = (np.arange(1000)[:, None] + 0.5) / 1000
    quantiles = dist.ppf(q)
    for y in (dist.mean() + 0.3, dist.mean() - 40):
        pinball = ((y < quantiles) - q) * (quantiles - y)
        np.testing.assert_allclose(dist.crps(y), 2 * pinball.mean(axis=0), rtol=5e-3)


def test_slices_and_their_joining_keep_the_rows(dist):
    joined = concatenate([dist[2], dist[:0], dist[np.array([True, True, False])]])
    np.testing.assert_allclose(joined.interval(0.5), np.array(dist.interval(0.5))[:, [2, 0, 1]])
    assert dist[:0].mean().shape == dist[:0].ppf(0.3).shape == (0,)


def test_one_component_is_scipys_student():
    dist = Predictive(np.array([[1.0]]), 3.0, 1.0, df=5)
    expected = stats.t(5, 1, 2)
    assert dist.logpdf(0.2) == pytest.approx(expected.logpdf(0.2))
    assert np.ravel(dist.interval(0.9)) == pytest.approx(expected.interval(0.9))
    assert dist.model_std() == pytest.approx(expected.std() / 2)


def test_disagreement_is_model_variance_but_modes_are_noise():
    parts = (np.array([[-2.0, 2.0]]), 1.0, 0.25)
    assert Predictive(*parts).model_std() ** 2 == pytest.approx(4.25)
    assert Predictive(*parts, modes=True).model_std() ** 2 == pytest.approx(0.25)


def test_quantiles_are_found_between_distant_narrow_modes():
    dist = Predictive(np.array([[-1e3, 0.0, 1e3]]), np.array([[1e-6, 1.0, 1e-6]]), 0)
    q = np.array([0.01, 0.3, 0.34, 0.6, 0.7, 0.999])
    np.testing.assert_allclose(dist.cdf(dist.ppf(q)), q, rtol=1e-5)


def test_the_quick_student_cdf_matches_scipy():
    t, df = np.linspace(-9, 9, 181)[:, None], np.array([60.0, 500.0, 1e5])
    np.testing.assert_allclose(student.cdf(t, df), stats.t.cdf(t, df), rtol=1e-7)


def test_bad_arguments_are_refused(dist):
    for call in (lambda: dist.interval(90), lambda: dist.ppf(1.5), lambda: dist.logpdf([1, 2])):
        with pytest.raises(ErrbandError):
            call()
    with pytest.raises(ErrbandError, match="finite"):
        Predictive(np.array([[np.nan]]), 1.0, 1.0)


def test_a_bound_too_far_to_matter_changes_nothing():
    far, none = (Predictive(np.ones((1, 1)), 1, 0, 5, bounds=(0, end)) for end in (1e300, np.inf))
    np.testing.assert_allclose([far.mean(), far.std()], [none.mean(), none.std()])
