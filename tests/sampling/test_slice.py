import math

import numpy as np
import pytest
from scipy import stats

from errband.core.errors import ErrbandError
from errband.sampling.slice import slice_sample

CHAINS, SWEEPS = 1000, 3
OPEN = (-np.inf, np.inf)


def two_humps(x):
    return np.logaddexp(-0.5 * (x + 2) ** 2, -0.5 * ((x - 1) / 0.3) ** 2 - math.log(0.3))


# The log density, its bounds, exact draws, and a map that makes exact draws uniform.
TARGETS = {
    "normal": (
        lambda p: -0.5 * p[0] ** 2,
        [OPEN],
        lambda rng: rng.normal(size=1),
        stats.norm.cdf,
    ),
    "cauchy": (
        lambda p: -math.log1p(p[0] ** 2),
        [OPEN],
        lambda rng: rng.standard_cauchy(1),
        stats.cauchy.cdf,
    ),
    "against both bounds": (
        lambda p: -0.5 * math.log(p[0] * (1 - p[0])),
        [(0, 1)],
        lambda rng: rng.beta(0.5, 0.5, 1),
        stats.beta(0.5, 0.5).cdf,
    ),
    "two humps": (
        lambda p: two_humps(p[0]),
        [OPEN],
        lambda rng: rng.normal(*[(-2, 1), (1, 0.3)][rng.integers(2)], size=1),
        lambda x: (stats.norm.cdf(x + 2) + stats.norm.cdf((x - 1) / 0.3)) / 2,
    ),
    "funnel": (
        lambda p: -0.5 * (p[0] ** 2 + (p[1] / math.exp(p[0])) ** 2) - p[0],
        [OPEN, OPEN],
        lambda rng: np.array([v := rng.normal(), math.exp(v) * rng.normal()]),
        lambda x: stats.norm.cdf([x[:, 0], x[:, 1] / np.exp(x[:, 0])]).T,
    ),
}


def keeps_the_distribution(sampler, target):
    """Chains that start at exact draws must move, and end at independent exact draws."""
    log_density, bounds, draw, to_uniform = TARGETS[target]
    rng = np.random.default_rng(0)
    starts = np.array([draw(rng) for _ in range(CHAINS)])
    ends = np.array([sampler(log_density, s, np.array(bounds), SWEEPS, rng)[-1] for s in starts])
    return all(
        stats.kstest(end, "uniform").pvalue > 1e-3 and np.corrcoef(start, end)[0, 1] < 0.7
        for start, end in zip(to_uniform(starts).T, to_uniform(ends).T, strict=True)
    )


@pytest.mark.parametrize("target", TARGETS)
def test_samples_known_distributions(target):
    assert keeps_the_distribution(slice_sample, target)


class FixedLevel:
    """Random numbers for a sampler that forgets to draw the height of its slice."""

    def __init__(self, rng):
        self.random = rng.random

    def standard_exponential(self):
        return 2.0


WRONG = {
    "fixed level": lambda f, start, bounds, n, rng: slice_sample(
        f, start, bounds, n, FixedLevel(rng)
    ),
    "squared density": lambda f, *rest: slice_sample(lambda p: 2 * f(p), *rest),
    "never moves": lambda f, start, *rest: start[None],
}


@pytest.mark.parametrize("fault", WRONG)
def test_the_harness_fails_a_wrong_sampler(fault):
    assert not keeps_the_distribution(WRONG[fault], "normal")


def test_a_chain_finds_a_narrow_peak_from_afar_and_avoids_nan():
    def log_density(p):
        return math.nan if p[0] > 3 else -0.5 * ((p[0] - 3) / 1e-4) ** 2

    rng = np.random.default_rng(0)
    chain = slice_sample(log_density, np.array([-40.0]), np.array([OPEN]), 1000, rng)[100:]
    assert chain.max() <= 3
    assert np.mean(3 - chain) == pytest.approx(1e-4 * math.sqrt(2 / math.pi), rel=0.15)


@pytest.mark.parametrize(("start", "height"), [(2.0, 0.0), (0.5, -math.inf), (0.5, math.nan)])
def test_an_impossible_start_is_refused(start, height):
    with pytest.raises(ErrbandError, match="cannot start"):
        slice_sample(lambda p: height, np.array([start]), np.array([(0, 1)]), 1, None)
