import numpy as np
import pytest
from scipy import integrate, stats

from errband import ErrbandError, Predictive, load, make_model
from errband.distributions.operations import on_scale
from errband.distributions.probability_map import ProbabilityMap
from errband.distributions.warp import Warp

KNOTS = ProbabilityMap(np.array([0, 0.1, 0.6, 1]), np.array([0, 0.2, 0.5, 1]))
LATENT = Predictive([[0.0, 1.5]], 0.3, 0.2, df=8.0, weights=[[0.7, 0.3]])


@pytest.mark.parametrize("bounds", [(-np.inf, np.inf), (2.0, 6.0)])
def test_every_method_describes_the_mapped_distribution(bounds):
    warp = Warp(3, 2, 0.2, -2, 2)
    dist, plain = on_scale(LATENT, warp, bounds, KNOTS), on_scale(LATENT, warp, bounds)
    y = np.array([[2.5], [4.0], [5.5]])
    assert dist.cdf(y) == pytest.approx(np.interp(plain.cdf(y), KNOTS.before, KNOTS.after))
    assert dist.ppf(dist.cdf(y)) == pytest.approx(y)
    slope = (dist.cdf(y + 1e-6) - dist.cdf(y - 1e-6)) / 2e-6
    assert np.exp(dist.logpdf(y)) == pytest.approx(slope, rel=1e-5)
    quantiles = dist.ppf(((np.arange(4000) + 0.5) / 4000)[:, None])
    assert (dist.mean()[0], dist.std()[0]) == pytest.approx(
        (quantiles.mean(), quantiles.std()), rel=5e-3
    )
    grid = np.linspace(-30, 60, 90_001)
    crps = integrate.trapezoid((dist.cdf(grid[:, None])[:, 0] - (grid >= 4)) ** 2, grid)
    assert dist.crps(4.0)[0] == pytest.approx(crps, rel=5e-3)
    assert stats.kstest(dist.pit(dist.sample(1000, random_state=0))[:, 0], "uniform").pvalue > 0.01


def test_a_map_must_rise_from_0_to_1():
    with pytest.raises(ErrbandError, match="must rise"):
        ProbabilityMap(np.array([0, 0.5, 1]), np.array([0, 1.0, 1]))


def test_a_models_map_is_applied_and_saved(tmp_path):
    x = np.arange(20.0)[:, None]
    model = make_model("ridge").fit(x, np.sin(x[:, 0]))
    quantile = model.predict_dist(x).ppf(0.6)
    model.probability_map_ = KNOTS
    model.save(tmp_path / "m")
    assert load(tmp_path / "m").predict_dist(x).ppf(0.5) == pytest.approx(quantile)
