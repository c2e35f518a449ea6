"""An exact Gaussian process on at most 2,000 rows, with a Matérn-5/2 kernel:

    k(x, x′) = s (1 + u + u²/3) exp(−u),    u² = 5 Σⱼ (xⱼ − x′ⱼ)² / ℓⱼ²

The length scales ℓ, the signal variance s and the noise variance σ² maximise the evidence, under a
wide log-normal prior on ℓ that keeps a few rows from being interpolated. With C = K + σ²I and
a = C⁻¹y, the derivative of the log evidence is ½ tr((aaᵀ − C⁻¹) ∂C).
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.linalg import cho_solve, solve_triangular

from errband.core.arrays import Floats, check_shapes
from errband.core.errors import ErrbandError
from errband.core.numerics import call_lapack, minimise
from errband.core.random import stream
from errband.inference import matern

MOST_ROWS, _MOST_DRAWN_ROWS = 2000, 5000
# An evaluation is cubic in the rows, so most of the search is done on a few.
_SEARCH_ROWS, _SEARCH_STEPS, _POLISH_STEPS = 400, 60, 12
_LOG_SCALE_PRIOR_VARIANCE = 3.0
_LOG_SCALES, _LOG_SIGNAL, _LOG_NOISE = (-4.0, 9.0), (-7.0, 7.0), (-14.0, 1.0)


@dataclass(frozen=True)
class GaussianProcess:
    """The rows `x` (rows, d) and `y` (rows,), and the kernel. The rest is computed when needed."""

    x: Floats
    y: Floats
    length_scales: Floats
    signal_variance: float
    noise_variance: float

    def __post_init__(self) -> None:
        sizes = check_shapes(
            x=(self.x, ("n", "d")), y=(self.y, ("n",)), length_scales=(self.length_scales, ("d",))
        )
        positive = np.append(self.length_scales, [self.signal_variance, self.noise_variance]) > 0
        if not (0 < sizes["n"] <= MOST_ROWS and positive.all()):
            raise ErrbandError(
                f"A Gaussian process needs 1 to {MOST_ROWS} rows and positive scales."
            )

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        """The mean and variance of the function at each row of `x`."""
        across = self._covariance(x, self.x)
        explained = solve_triangular(self._factor, across.T, lower=True, check_finite=False)
        variance = self.signal_variance - np.einsum("ij,ij->j", explained, explained)
        return across @ self._weights, np.maximum(variance, 0)

    def draw(self, x: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Return (count, rows) joint draws of the function."""
        if len(x) > _MOST_DRAWN_ROWS:
            raise ErrbandError(
                f"A Gaussian process draws at most {_MOST_DRAWN_ROWS:,} rows jointly."
            )
        across = self._covariance(x, self.x)
        explained = solve_triangular(self._factor, across.T, lower=True, check_finite=False)
        covariance = self._covariance(x, x) - explained.T @ explained
        root = _noisy_factor(covariance, 1e-10 * self.signal_variance)
        return across @ self._weights + rng.standard_normal((count, len(x))) @ root.T

    def _covariance(self, first: Floats, second: Floats) -> Floats:
        scales = self.length_scales
        return self.signal_variance * matern.correlation(first / scales, second / scales)

    @cached_property
    def _factor(self) -> Floats:
        return _noisy_factor(self._covariance(self.x, self.x), self.noise_variance)

    @cached_property
    def _weights(self) -> Floats:
        return cho_solve((self._factor, True), self.y, check_finite=False)


def fit_gaussian_process(x: Floats, y: Floats, seed: int) -> GaussianProcess:
    """Fit to standardised rows, or to a random 2,000 of them."""
    rows = stream(seed, "rows").permutation(len(y))[:MOST_ROWS]
    x, y, inputs = x[rows], y[rows], x.shape[1]
    logs = np.append(np.full(inputs, _typical_log_scale(inputs)), [0.0, -2.0])
    stages = [(_SEARCH_ROWS, _SEARCH_STEPS)]
    if len(y) > _SEARCH_ROWS:
        stages.append((len(y), _POLISH_STEPS))
    bounds = [_LOG_SCALES] * inputs + [_LOG_SIGNAL, _LOG_NOISE]
    for count, steps in stages:
        loss = partial(negative_log_posterior, x=x[:count], y=y[:count])
        logs = minimise(loss, logs, bounds, maxiter=steps, ftol=1e-6)
    values = np.exp(logs)
    return GaussianProcess(x, y, values[:-2], float(values[-2]), float(values[-1]))


def negative_log_posterior(logs: Floats, x: Floats, y: Floats) -> tuple[float, Floats]:
    """The loss a row, up to a constant, and its gradient by `logs` = (log ℓ, log s, log σ²)."""
    z, (signal, noise) = x / np.exp(logs[:-2]), np.exp(logs[-2:])
    correlation, slope = matern.correlation_and_slope(z)
    factor = _noisy_factor(signal * correlation, noise)
    weights = cho_solve((factor, True), y, check_finite=False)
    offsets = logs[:-2] - _typical_log_scale(x.shape[1])
    loss = (y @ weights + offsets @ offsets / _LOG_SCALE_PRIOR_VARIANCE) / 2
    loss += np.log(np.diag(factor)).sum()

    lower = call_lapack("dpotri", factor, lower=1, overwrite_c=1)
    excess = lower + np.tril(lower, -1).T - np.outer(weights, weights)
    by_scale = -signal * matern.by_log_scale(z, slope, excess)
    by_variance = [signal * np.vdot(excess, correlation) / 2, noise * np.trace(excess) / 2]
    gradient = np.append(by_scale + offsets / _LOG_SCALE_PRIOR_VARIANCE, by_variance)
    return float(loss) / len(y), gradient / len(y)


def _typical_log_scale(inputs: int) -> float:
    """Standardised rows lie about √(2d) apart."""
    return 0.5 * float(np.log(2 * inputs))


def _noisy_factor(covariance: Floats, noise_variance: float) -> Floats:
    covariance[np.diag_indices(len(covariance))] += noise_variance
    return call_lapack("dpotrf", covariance, lower=1, overwrite_a=1)
