"""Tuning the process's covariance, by penalised marginal likelihood.

There is one relevance for each of the user's columns. The logs of the two amplitudes, the noise
variance and the relevances have Normal priors, which keep twenty rows from being explained by
chance.
"""

import numpy as np

from errband.core.arrays import Array, Floats, Ints
from errband.core.numerics import call_lapack, minimise
from errband.core.parallel import stop_if_abandoned
from errband.inference import matern
from errband.inference.default.experts.kernel_members import JITTER
from errband.inference.default.pooling import pool_columns
from errband.inference.default.predictors.kernel import Covariance

_LEAST_NOISE = 1e-7
# For log a, log b, log noise variance, and the log relevance that all columns share.
_PRIOR_MEAN = np.array([-0.5, -1.0, -1.5, -0.3])
_PRIOR_SD = np.array([2.0, 3.0, 2.5, 1.0])
_RELEVANCE_SD = 1.0
_ROUGH_START = np.array([0.0, 2.0, -2.0, 3.5])  # offsets from the prior's mean
_EVALUATIONS = 40


def tune_covariance(
    x: Array, y: Floats, sources: Ints, pooled: bool, known: Floats | float = 0.0
) -> Covariance:
    """Maximise the evidence of these rows, times the prior. `pooled` keeps no row's value.

    Each row has its `known` variance, besides the noise that they share.
    """
    x = x.astype(np.float64)
    margins = pool_columns(x, np.ones(x.shape[1], bool)) if pooled else x
    lower, centre, upper = np.quantile(margins, [0.25, 0.5, 0.75], axis=0)
    sd = x.std(axis=0)
    width = np.where(sd > 1e-6, np.maximum(upper - lower, sd / 2), 1.0)
    squashed_sd = np.arcsinh((x - centre) / width).std(axis=0)
    gain = np.where(sd > 1e-6, sd / np.maximum(squashed_sd, 1e-12), 1.0)
    objective = _Objective(np.array([centre, width, gain]), x, y, sources, known)
    limits = [(-14, 12)] * 3 + [(-5, 4)] * (len(objective.prior_sd) - 3)

    def descend(start: Floats) -> Floats:
        return minimise(objective, start, limits, maxfun=_EVALUATIONS, ftol=1e-4)

    best = descend(np.zeros(len(limits)))
    # Rows in batches, such as patients, give the evidence a second peak at short lengths.
    rough = np.r_[_ROUGH_START, np.zeros(len(limits) - len(_ROUGH_START))]
    if objective(rough)[0] < objective(best)[0]:
        best = descend(rough)
    return objective.covariance(best)


class _Objective:
    """Minus the log posterior and its gradient, at offsets from the prior's mean."""

    def __init__(
        self, squash: Floats, x: Floats, y: Floats, sources: Ints, known: Floats | float
    ) -> None:
        self.squash, self.x, self.y, self.known = squash, x, y, known
        self.sources = np.unique(sources, return_inverse=True)[1]
        self.prior_sd = np.r_[_PRIOR_SD, np.full(self.sources.max() + 1, _RELEVANCE_SD)]
        self.size = np.sqrt(max(x.var(axis=0).sum(), 1.0))

    def covariance(self, offsets: Floats) -> Covariance:
        curved, linear, noise, shared = np.exp(_PRIOR_MEAN + offsets[:4]).tolist()
        relevance = shared * np.exp(offsets[4:])[self.sources] / self.size
        return Covariance(self.squash, relevance, curved, linear / shared**2, noise + _LEAST_NOISE)

    def __call__(self, offsets: Floats) -> tuple[float, Floats]:
        stop_if_abandoned()
        k = self.covariance(offsets)
        u, v = k.embed(self.x)
        curved, slope = matern.correlation_and_slope(u)
        curved *= k.curved
        matrix = curved + (k.linear * v) @ v.T + 1
        diagonal = np.einsum("ii->i", matrix)
        diagonal += k.noise_variance + JITTER * diagonal.max() + self.known
        factor = call_lapack("dpotrf", matrix.T, lower=1, overwrite_a=1)
        solved = call_lapack("dpotrs", factor, self.y, lower=1)
        loss = self.y @ solved / 2 + np.log(factor.diagonal()).sum()

        # d log evidence = Σ pull ∘ dK / 2, with pull = K⁻¹y yᵀK⁻¹ - K⁻¹.
        inverse = call_lapack("dpotri", factor, lower=1, overwrite_c=1)
        pull = np.outer(solved, solved) - inverse - inverse.T
        np.einsum("ii->i", pull)[:] += inverse.diagonal()
        by_curve = k.curved * matern.by_log_scale(u, slope, pull)
        by_line = k.linear * (v * (pull @ v)).sum(axis=0)
        by_noise = (k.noise_variance - _LEAST_NOISE) * np.trace(pull)
        gradient = np.r_[
            np.array([np.vdot(pull, curved), by_line.sum(), by_noise]) / 2,
            by_curve.sum(),
            np.bincount(self.sources, by_curve + by_line),
        ]
        z = offsets / self.prior_sd
        return float(loss + z @ z / 2), z / self.prior_sd - gradient
