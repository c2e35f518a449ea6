"""The ways to fit `bn-ml` that `paper_readings.py` compares. errband itself offers only one."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numba import njit

from errband.core.random import stream
from errband.inference.evidence_network import make_batch
from errband.inference.neural_linear import SAMPLES, NeuralLinear
from errband.inference.recipes import EVIDENCE_STEPS
from errband.inference.spectrum import Spectrum
from errband.kernels.adam import adam_step
from errband.kernels.denormals import flush_denormals, restore_denormals
from errband.kernels.evidence import evidence_gradient, held_out_likelihood
from errband.kernels.network import RELU, Network, count_parameters, initial_parameters
from errband.sampling.slice import slice_sample


# Each of these maps what Adam moves, which starts at 0, to the logs of (α_W, α_b, a₀, b₀), and
# gives their slopes. Every entry starts at 1.
@njit
def softplus(moved):
    raw = moved + math.log(math.e - 1)
    values = np.logaddexp(0.0, raw)
    return np.log(values), 1 / (values * (1 + np.exp(-raw)))


@njit
def exponential(moved):
    return moved + 0.0, np.ones(4)


@njit
def absolute(moved):
    raw = moved + (1 + 1e-12)
    return np.log(np.abs(raw)), 1 / raw


def neal_parameters(sizes, rng):
    """Weights of variance 1/inputs, and biases of variance 1."""
    layers = [
        (rng.normal(0, inputs**-0.5, inputs * units), rng.normal(0, 1, units))
        for inputs, units in pairwise(sizes)
    ]
    return np.concatenate([part for layer in layers for part in layer])


@dataclass(frozen=True)
class Training:
    """`learnt` is 0 for each entry of the prior that stays at 1."""

    positive: Callable = softplus
    first_parameters: Callable = initial_parameters
    learnt: tuple[float, ...] = (1.0, 1.0, 1.0, 1.0)

    def fit(self, rows, depth, seed, rate=1e-3, steps=EVIDENCE_STEPS, held=None):
        """The model, and the joint score of the `held` rows before each step."""
        sizes = np.array([rows[0].shape[1], *[50] * depth])
        network = np.zeros((4, count_parameters(sizes)), np.float32)
        network[0] = self.first_parameters(sizes, stream(seed, "network"))
        prior, scores = np.zeros((4, 4), np.float32), np.zeros(steps)
        training = make_batch(*rows, sizes)
        watched = training._replace(rows=0) if held is None else make_batch(*held, sizes)
        fixed = self.positive, np.array(self.learnt), sizes, training, watched, rate
        _steps(network, prior, *fixed, scores)
        features = Network(sizes, network[0].copy(), int(RELU), int(RELU))
        logs, _ = self.positive(prior[0].astype(float))
        return NeuralLinear.of(features, np.exp(logs), *rows), scores

    def tune(self, kept, held, depth, seed):
        """The best rate of the paper's grid, and its best step."""
        rates = np.geomspace(1e-4, 1e-2, 10)
        scores = [self.fit(kept, depth, seed, r, EVIDENCE_STEPS + 1, held)[1] for r in rates]
        rate, steps = np.unravel_index(np.nanargmax(scores), np.shape(scores))
        return rates[rate], steps


@njit(error_model="numpy")
def _steps(network, prior, positive, learnt, sizes, training, watched, rate, scores):
    mode = flush_denormals()
    for step in range(len(scores)):
        logs, slopes = positive(prior[0].astype(np.float64))
        by_log, network[1] = np.zeros(4), 0
        panels, rows, scratch = training
        _, precision = evidence_gradient(
            network[0], logs, sizes, panels, rows, scratch, network[1], by_log
        )
        if watched.rows:
            df, table = 2 * math.exp(logs[2]) + rows, scratch.table
            scores[step] = held_out_likelihood(
                network[0], sizes, watched.panels, watched.scratch, table, precision, df, True
            )
        prior[1] = by_log * slopes * learnt
        for each in (network, prior):
            adam_step(each[0], each[1], each[2], each[3], step + 1, rate, 0.999, 0.0)
    restore_denormals(mode)


def sampled(model, seed):
    return model.with_sampled_priors(seed)


def unsampled(model, seed):
    return model


def burnt_in(model, seed):
    last = sampled(model, seed).priors[-1:]
    return sampled(replace(model, priors=last), seed + 1)


def sampled_in_logs(model, seed):
    """Under a prior that is uniform in the logs of all four entries."""
    return _chain(model, seed, np.log(model.priors[0]), [[-15, 15]] * 4, np.exp)


def sampled_as_they_are(model, seed):
    """Under a prior that is uniform in all four entries themselves, with hardly a bound."""
    return _chain(model, seed, model.priors[0], [[1e-11, 1e6]] * 4, np.array)


def sampled_noise(model, seed):
    """Only a₀ and b₀ move."""
    variances, noise = np.split(model.priors[0], 2)
    return _chain(model, seed, noise, [[1e-3, 20], [1e-11, 10]], lambda p: np.r_[variances, p])


def _chain(model, seed, start, bounds, as_prior):
    evidence, bounds = Spectrum(model.summary).log_evidence, np.array(bounds, float)
    start, rng = np.clip(start, *bounds.T), stream(seed, "slice")
    chain = slice_sample(lambda p: evidence(as_prior(p).tolist()), start, bounds, SAMPLES - 1, rng)
    return replace(model, priors=np.array([as_prior(point) for point in (start, *chain)]))
