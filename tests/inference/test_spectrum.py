import numpy as np
import pytest
from numpy.testing import assert_allclose

from errband.inference.last_layer import (
    RowSummary,
    bayesian_noise_posterior,
    known_noise_posterior,
)
from errband.inference.spectrum import PriorMixture, Spectrum

FORMS = [(known_noise_posterior, 3), (bayesian_noise_posterior, 4)]


def problem(rows, entries):
    rng = np.random.default_rng(rows)
    features = np.maximum(rng.normal(size=(rows + 4, 8)), 0)
    features[:rows, 0], features[:rows, 1] = 0, 1  # a dead unit, and one that repeats the bias
    summary = RowSummary.of(features[:rows], rng.normal(size=rows))
    return rng, summary, features[rows:], np.exp(rng.uniform(-6, 6, (5, entries)))


@pytest.mark.parametrize("rows", [3, 40])
@pytest.mark.parametrize(("solve", "entries"), FORMS)
def test_every_component_is_the_directly_solved_posterior(solve, entries, rows):
    _, summary, new, priors = problem(rows, entries)
    spectrum = Spectrum(summary)
    dist = PriorMixture(spectrum, priors).predict(new)
    for index, prior in enumerate(priors):
        direct = solve(summary, *prior)
        assert_allclose(spectrum.log_evidence(prior), direct.log_evidence)
        assert_allclose(dist.location[:, index], direct.location(new))
        assert_allclose(dist.model_variance[:, index], direct.model_variance(new))
        assert_allclose(dist.noise_variance[:, index], direct.noise_variance)
        assert dist.df[index] == pytest.approx(direct.df)


@pytest.mark.parametrize(("solve", "entries"), FORMS)
def test_drawn_weights_have_the_mixtures_mean_and_covariance(solve, entries):
    rng, summary, _, _ = problem(12, entries)
    priors = rng.uniform(0.2, 2, (3, entries))
    parts = [solve(summary, *prior) for prior in priors]
    means = np.array([part.mean for part in parts])
    within = np.mean([part.root @ part.root.T / (1 - 2 / part.df) for part in parts], axis=0)
    mixture = PriorMixture(Spectrum(summary), priors)
    draws = mixture.draw_weights(200_000, rng)
    assert_allclose(mixture.mean_weights(), means.mean(axis=0), atol=1e-12)
    assert_allclose(draws.mean(axis=0), means.mean(axis=0), atol=0.015)
    assert_allclose(np.cov(draws.T), within + np.cov(means.T, ddof=0), atol=0.02 * within.max())
