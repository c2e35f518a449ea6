import numpy as np
import pytest
from scipy import integrate, stats

from errband import ErrbandError, Predictive
from errband.distributions.fitted_maps import conformal_map, shrunk_map
from errband.distributions.operations import error_scores, mapped, on_scale, with_atom
from errband.distributions.probability_map import ProbabilityMap
from errband.distributions.warp import Warp

KNOTS = ProbabilityMap(np.array([-2, 0.3, 1.5]), np.array([-1.5, 0, 2]), 8.0)
MIXTURE = Predictive([[0.0, 1.5]], 0.3, 0.2, df=8.0, weights=[[0.7, 0.3]])
SINGLE = Predictive([[0.4]], 0.3, 0.2, df=8.0)
WARP = Warp(3, 2, 0.2, -2, 2)


def assert_consistent(dist):
    y = np.array([[2.5], [4.0], [5.5]])
    assert dist.ppf(dist.cdf(y)) == pytest.approx(y)
    slope = (dist.cdf(y + 1e-6) - dist.cdf(y - 1e-6)) / 2e-6
    assert np.exp(dist.logpdf(y)) == pytest.approx(slope, rel=1e-5)
    quantiles = dist.ppf(((np.arange(2000) + 0.5) / 2000)[:, None])
    moments = (quantiles.mean(), quantiles.std())
    assert (dist.mean()[0], dist.std()[0]) == pytest.approx(moments, rel=0.015)
    grid = np.linspace(-30, 60, 90_001)
    crps = integrate.trapezoid((dist.cdf(grid[:, None])[:, 0] - (grid >= 4)) ** 2, grid)
    assert dist.crps(4.0)[0] == pytest.approx(crps, rel=5e-3)
    assert stats.kstest(dist.pit(dist.sample(1000, random_state=0))[:, 0], "uniform").pvalue > 0.01


@pytest.mark.parametrize("latent", [SINGLE, MIXTURE])
@pytest.mark.parametrize("bounds", [(-np.inf, np.inf), (2.0, 6.0)])
def test_every_method_describes_the_mapped_distribution(latent, bounds):
    plain = on_scale(latent, WARP, bounds)
    dist, y, t = mapped(plain, KNOTS), np.array([[2.5], [4.0], [5.5]]), stats.t(8)
    before = t.ppf(plain.cdf(y))
    assert dist.cdf(y) == pytest.approx(t.cdf(np.interp(before, KNOTS.before, KNOTS.after)))
    assert_consistent(dist)


@pytest.mark.parametrize("knots", [None, KNOTS])
@pytest.mark.parametrize("bounds", [(-np.inf, np.inf), (2.0, np.inf)])
def test_an_atom_is_a_jump_of_the_cdf_at_exactly_its_value(knots, bounds):
    latent = with_atom(SINGLE, np.array([0.4]), WARP.to_latent(np.array(2.0)))
    dist, rest = on_scale(latent, WARP, bounds, 2.0), on_scale(SINGLE, WARP, bounds)
    assert dist.cdf(2.0) == pytest.approx(0.4 + 0.6 * rest.cdf(2.0))
    assert dist.mean() == pytest.approx(0.4 * 2 + 0.6 * rest.mean())
    dist = mapped(dist, knots)
    jump = dist.cdf(2.0) - dist.cdf(np.nextafter(2, 0))
    assert np.exp(dist.logpdf(2.0)) == pytest.approx(jump)
    assert np.mean(dist.sample(2000, random_state=0) == 2) == pytest.approx(jump[0], abs=0.04)
    assert_consistent(dist)


def test_a_map_must_rise():
    with pytest.raises(ErrbandError, match="must rise"):
        ProbabilityMap(np.array([0, 0.5, 1]), np.array([0, 1.0, 1]), 8.0)


@pytest.mark.parametrize("rows", [19, 50, 500])
@pytest.mark.parametrize("level", [0.5, 0.83, 0.9])
def test_a_conformal_interval_holds_its_level_and_little_more(rows, level):
    rng, truth, held = np.random.default_rng(rows), stats.lognorm(1, -3, 4), []
    for _ in range(300):
        y = truth.rvs(rows, rng)
        dist = mapped(MIXTURE, conformal_map(*error_scores(MIXTURE[np.zeros(rows, int)], y)))
        held.append(np.ptp(truth.cdf(dist.interval(level))))
    exact, error = 1 - 2 * int((rows + 1) * (1 - level) / 2 + 1e-9) / (rows + 1), stats.sem(held)
    assert level - 1e-9 <= exact <= level + 2 / (rows + 1)
    assert np.mean(held) == pytest.approx(exact, abs=3.5 * error)
    if level != 0.83:
        assert np.ravel(dist.interval(level)) == pytest.approx(
            dist.ppf([[(1 - level) / 2], [(1 + level) / 2]])[:, 0]
        )


def test_a_shrunk_map_follows_many_rows_and_keeps_the_mean():
    errors = np.random.default_rng(0).exponential(size=5000) - 1
    plain = Predictive([[0.0]], 1.0, 0.0, df=8.0)
    many, few = (mapped(plain, shrunk_map(errors[:count], 8.0)) for count in (5000, 20))
    assert many.ppf([[0.05], [0.5], [0.95]])[:, 0] == pytest.approx(
        stats.expon(-1).ppf([0.05, 0.5, 0.95]), abs=0.1
    )
    assert few.ppf(0.05) == pytest.approx(plain.ppf(0.05), abs=0.25)
    assert np.abs([many.mean(), few.mean()]).max() < 1e-12
