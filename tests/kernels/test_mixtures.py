import numpy as np
import pytest
from scipy import optimize, stats

from errband import Predictive
from errband.distributions import student
from errband.distributions.operations import with_atom
from errband.kernels.mixtures import student_at


@pytest.mark.parametrize("df", [2.01, 3, 7.3, 25, 59.9, 60, 500, np.inf])
def test_the_cdf_and_the_density_are_scipys(df):
    far = [1e-200, 1e-9, 10, 1e3, 1e30, np.inf] if df < 60 else [np.inf]
    t = np.r_[np.linspace(-4, 4, 81), far, np.negative(far)]
    shape, log_peak, _ = student.tails(np.array([df], float)).constants[:, 0]
    cdf, density = np.transpose([student_at(each, shape, log_peak) for each in t])
    np.testing.assert_allclose(cdf, stats.t.cdf(t, df), rtol=1e-12 if df < 60 else 1e-8)
    np.testing.assert_allclose(density, stats.t.pdf(t, df), rtol=1e-11, atol=1e-300)


@pytest.mark.parametrize("chance_of_atom", [0, 0.3])
def test_quantiles_of_far_and_narrow_modes_are_those_of_a_root_finder(chance_of_atom):
    rng = np.random.default_rng(0)
    location, scale = 5 * rng.normal(size=(30, 3)), np.exp(2 * rng.normal(size=(30, 3)))
    weights, df = rng.dirichlet(np.ones(3), 30), np.array([3, 8, 40])
    dist = Predictive(location, scale**2, 0.0, df, weights)
    dist = with_atom(dist, np.full(30, chance_of_atom), 0.5) if chance_of_atom else dist
    wanted = rng.uniform(size=30)

    def excess(t, row):
        rest = weights[row] @ stats.t.cdf((t - location[row]) / scale[row], df)
        return (1 - chance_of_atom) * rest + chance_of_atom * (t >= 0.5) - wanted[row]

    roots = [optimize.brentq(excess, -1e5, 1e5, (row,)) for row in range(30)]
    np.testing.assert_allclose(dist.ppf(wanted), roots, atol=1e-8)
