import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from errband.inference import batches, evidence_network
from errband.inference.last_layer import known_noise_posterior
from errband.inference.mcd import fit_mcd
from errband.inference.neural_linear import NeuralLinear
from errband.inference.point_network import spread_penalties, train_point_network
from errband.inference.recipes import RECIPES
from errband.kernels.network import layer_matrix

SIZES = np.array([2, 7, 5])


def make_rows(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 2))
    return x, np.sin(2 * x[:, 0]) + 0.2 * rng.normal(size=rows)


def ignore(share):
    pass


def train(x, y, steps, advance=ignore, **options):
    options = {"prior": [1.0] * 4, "prior_rates": [0.01] * 4, "rate": 0.01} | options
    return evidence_network.train_on_evidence(x, y, SIZES, 0, advance, steps=steps, **options)


@pytest.mark.parametrize(("rows", "epochs"), [(3, 700), (64, 1), (277, 130), (20_000, 2)])
def test_every_epoch_has_each_row_once(rows, epochs):
    runs = list(batches.runs(rows, epochs, np.random.default_rng(0)))
    seen = np.concatenate([run.order[run.edges[0] : run.edges[-1]] for run in runs])
    assert (np.sort(seen.reshape(epochs, rows)) == np.arange(rows)).all()
    assert max(np.diff(run.edges).max() for run in runs) == min(rows, 32)
    assert runs[-1].done + len(runs[-1]) == epochs * batches.steps_per_epoch(rows)


def test_the_untuned_settings_are_the_published_ones():
    assert RECIPES["map"](455).untuned["epochs"] == 667  # 15 batches each: 10,005 steps
    assert RECIPES["reg-nl"](455).start["bias_log_prior_variance"] == pytest.approx(np.log(0.5))
    for method in ("reg-nl", "bn-ml", "bn-bo"):
        assert RECIPES[method](455).untuned.items() >= {("steps", 5000), ("learning_rate", 1e-3)}


def test_the_score_of_a_step_is_that_of_the_model_stopped_there():
    (x, y), held_out = make_rows(70), make_rows(21, seed=1)
    watched, stopped = train(x, y, 60, held_out=held_out), train(x, y, 40)
    model = NeuralLinear.of(stopped.features, stopped.prior, x, y)
    expected = model.predict(held_out[0]).logpdf(held_out[1]).mean()
    assert_allclose(watched.scores[40], expected, atol=1e-4)
    assert stopped.scores[-1] > stopped.scores[0] + 10


def test_training_is_the_same_however_it_is_cut_into_calls(monkeypatch):
    whole, shares = train(*make_rows(30), 20), []
    monkeypatch.setattr(evidence_network, "_PRODUCTS_A_CALL", 1)
    pieces = train(*make_rows(30), 20, shares.append)
    assert_array_equal(pieces.features.parameters, whole.features.parameters)
    assert shares == [1 / 20] * 20


def test_a_prior_with_no_rate_stays_as_given():
    prior = [np.exp(10), np.exp(-10), 1e-3, 10]
    assert_allclose(train(*make_rows(30), 20, prior=prior, prior_rates=[0] * 4).prior, prior, 1e-6)


def test_divergence_is_raised():
    x, y = make_rows(30)
    with pytest.raises(FloatingPointError):
        train(x, y, 20, rate=1e30)
    sizes = np.append(SIZES, 1)
    options = {"penalties": spread_penalties(sizes, 0, 0), "rates": (1e30, 1e-3), "epochs": 9}
    with pytest.raises(FloatingPointError):
        train_point_network(x, y, sizes, 0, ignore, **options)


def test_sampled_priors_follow_the_evidence_from_the_trained_start():
    x, y = make_rows(60)
    model = NeuralLinear.of(train(x, y, 200).features, np.array([0.02, 1, 0.5]), x, y)
    priors = model.with_sampled_priors(0).priors
    grid = np.meshgrid(np.linspace(-6, 5, 12), np.linspace(-15, 15, 9), np.linspace(0.01, 0.12, 12))
    grid = np.reshape(grid, (3, -1))
    mass = softmax(
        [known_noise_posterior(model.summary, *np.exp(p[:2]), p[2]).log_evidence for p in grid.T]
    )
    assert priors.shape == (200, 3)
    assert_allclose(priors[0], [0.02, 1, 0.5])
    assert_allclose(np.log(priors[20:, 0]).mean(), mass @ grid[0], atol=0.3)
    assert_allclose(priors[20:, 2].mean(), mass @ grid[2], rtol=0.06)


def test_dropout_drops_each_unit_in_five_of_its_hundred_networks():
    sizes = np.append(SIZES, 1)
    draws = fit_mcd(*make_rows(64), sizes, 0, ignore, 50).parameters
    for layer in range(3):
        silent = np.sum([~layer_matrix(draw, sizes, layer).any(axis=1) for draw in draws], axis=0)
        assert set(silent[:-1]) - {100} == {5}  # the penalty can switch a unit off for good
        assert silent[-1] == 0
