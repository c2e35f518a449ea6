"""Probabilistic backpropagation (Hernández-Lobato and Adams, 2015).

    y ~ Normal(f(x; w), 1/γ)        w ~ Normal(0, 1/λ)        γ, λ ~ Gamma(6, 6)

The posterior is an independent Gaussian for each weight and a Gamma for each of γ and λ. Each row
is absorbed by matching moments, and then forgotten. The prior's factors are remembered, and are
refined by expectation propagation. The arithmetic is in `kernels.pbp_*`.
"""

from dataclasses import dataclass, replace

import numpy as np

from errband.core.arrays import Floats, Ints, Singles, check_shapes
from errband.core.errors import ErrbandError
from errband.core.progress import task
from errband.core.random import stream
from errband.distributions.predictive import Predictive
from errband.inference.rescaling import Moments
from errband.inference.stream_record import StreamRecord
from errband.kernels.network import Network
from errband.kernels.pairs import Pairs
from errband.kernels.pbp_forward import FIELDS, predict_rows
from errband.kernels.pbp_gamma import refine_prior
from errband.kernels.pbp_update import update_rows

_SHAPE = _RATE = 6.0
_STREAM_PASS = 4096  # a stream has no passes, so its prior is refined each time after so many rows
_FEWEST_DRAWS = 32  # over which a row's draws are standardised


@dataclass(frozen=True)
class Posterior:
    """The belief after `rows` distinct rows. Weights are in the flat order of `kernels.network`.

    `noise` and `prior` are the shapes and rates of γ and λ. A row of `sites` is what one weight's
    prior factor adds to that weight's precision, to λ's shape and to λ's rate. A calibrated
    stream has a `record`.
    """

    sizes: Ints
    mean: Singles
    variance: Singles
    noise: Floats
    prior: Floats
    sites: Floats
    rows: int
    record: StreamRecord | None = None

    def __post_init__(self) -> None:
        check_shapes(sizes=(self.sizes, ("levels",)))
        hidden = set(self.sizes[1:-1].tolist())
        if len(hidden) != 1 or self.sizes[-1] != 1 or self.rows < 0:
            raise ErrbandError("A PBP network needs hidden layers of one width, and one output.")
        weights = len(Network(self.sizes, self.mean).parameters)
        check_shapes(
            variance=(self.variance, (weights,)),
            noise=(self.noise, (2,)),
            prior=(self.prior, (2,)),
            sites=(self.sites, (weights, 3)),
        )
        if not ((self.variance > 0).all() and self.noise[0] > 1 and self.noise[1] > 0):
            raise ErrbandError("A PBP posterior needs positive variances.")

    @property
    def noise_variance(self) -> float:
        """The mean of 1/γ."""
        return float(self.noise[1] / (self.noise[0] - 1))


def start(sizes: Ints, seed: int) -> Posterior:
    """Return the belief before any row: the prior, with random means to tell the units apart."""
    fan_in = _fan_in(sizes)
    mean = stream(seed, "weights").normal(size=len(fan_in)) / np.sqrt(fan_in)
    variance = np.full(len(mean), _RATE / (_SHAPE - 1), np.float32)
    sites = np.zeros((len(mean), 3))
    sites[:, 0] = 1 / variance.astype(np.float64)
    gamma = np.array([_SHAPE, _RATE])
    return Posterior(sizes, mean.astype(np.float32), variance, gamma, gamma.copy(), sites, 0)


def fit(belief: Posterior, x: Floats, y: Floats, passes: int, seed: int) -> tuple[Posterior, int]:
    """Make shuffled passes over the rows. Also count the last pass's wild residuals."""
    learner, rng, surprises = _Learner(belief), stream(seed, "order"), 0
    with task("Training", passes * len(x)) as advance:
        for _ in range(passes):
            surprises = 0
            for rows, batch in learner.weights.batches(x, rng.permutation(len(x))):
                surprises += learner.absorb(batch, y[rows])
                advance(len(rows))
            learner.refine()
    return learner.posterior(belief.rows + len(x)), surprises


def extend(belief: Posterior, x: Floats, y: Floats) -> tuple[Posterior, int]:
    """Absorb each row once, in order, and count the wild residuals.

    The result does not depend on where a stream is cut into calls.
    """
    learner, done, surprises = _Learner(belief), 0, 0
    while done < len(x):
        due = done + _STREAM_PASS - (belief.rows + done) % _STREAM_PASS
        for rows, batch in learner.weights.batches(x, np.arange(done, min(due, len(x)))):
            surprises += learner.absorb(batch, y[rows])
        if due <= len(x):
            learner.refine()
        done = due
    return learner.posterior(belief.rows + len(x)), surprises


def extend_testing(belief: Posterior, x: Floats, y: Floats) -> tuple[Posterior, int]:
    """Do what `extend` does, but predict each block of rows first, and record the errors."""
    record, done, surprises = belief.record or StreamRecord(), 0, 0
    while done < len(x):
        rows = slice(done, done + int(np.clip(belief.rows // 20, 1, _STREAM_PASS)))
        record = record.with_errors(Moments.of(predict(belief, x[rows])), y[rows])
        belief, wild = extend(belief, x[rows], y[rows])
        done, surprises = rows.stop, surprises + wild
    return replace(belief, record=record), surprises


def predict(belief: Posterior, x: Floats) -> Predictive:
    """Return a Normal for each row, with the network's output moments and the noise added."""
    weights = Pairs(belief.sizes, belief.mean, belief.variance)
    units, moments = weights.scratch(FIELDS), np.empty((2, len(x), 1))
    for rows, batch in weights.batches(x, np.arange(len(x))):
        out = np.empty((2, len(rows)))
        predict_rows(weights.values, batch, units, weights.width, out)
        moments[:, rows, 0] = out
    return Predictive(moments[0], np.asarray(belief.noise_variance), moments[1])


def draw(belief: Posterior, x: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Draw `count` sets of weights, and return their outputs at the rows of `x`, (count, rows).

    From the second hidden layer on, `predict` ignores that units are correlated, and its variance
    is not that of the drawn networks. Each row's draws are then moved and scaled to agree with it.
    """
    exact = len(belief.sizes) == 3
    inputs = x.astype(np.float32)
    outputs = np.empty((count if exact else max(count, _FEWEST_DRAWS), len(x)))
    sd, scale = np.sqrt(belief.variance), np.sqrt(_fan_in(belief.sizes))
    for output in outputs:
        weights = (belief.mean + sd * rng.standard_normal(len(sd))) / scale
        output[:] = Network(belief.sizes, weights.astype(np.float32)).evaluate(inputs)[:, 0]
    if not exact:
        target, outputs = predict(belief, x), outputs - outputs.mean(axis=0)
        outputs *= target.model_std() / np.maximum(outputs.std(axis=0), np.finfo(np.float32).tiny)
        outputs += target.mean()
    return outputs[:count]


class _Learner:
    """A belief in the kernels' own layout, changed in place."""

    def __init__(self, belief: Posterior) -> None:
        self.sizes = belief.sizes
        self.weights = Pairs(belief.sizes, belief.mean, belief.variance)
        self.units = self.weights.scratch(FIELDS)
        self.noise, self.prior = belief.noise.copy(), belief.prior.copy()
        self.sites = belief.sites.copy()

    def absorb(self, batch: Singles, y: Floats) -> int:
        weights = self.weights
        return update_rows(weights.values, self.noise, batch, y, self.units, weights.width)

    def refine(self) -> None:
        refine_prior(self.weights.values, self.weights.slots, self.sites, self.prior)

    def posterior(self, rows: int) -> Posterior:
        mean, variance = self.weights.first(), self.weights.second()
        return Posterior(self.sizes, mean, variance, self.noise, self.prior, self.sites, rows)


def _fan_in(sizes: Ints) -> Ints:
    """For each weight, the number of inputs to its unit, the bias included."""
    return np.repeat(sizes[:-1] + 1, (sizes[:-1] + 1) * sizes[1:])
