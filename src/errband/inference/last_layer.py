"""Exact Bayesian linear regression on fixed features: y = Φw + noise, w ~ Normal(0, A).

Φ is the features followed by a column of ones, and A = diag(α_W, …, α_W, α_b).

    known noise σ²           V = (A⁻¹ + ΦᵀΦ/σ²)⁻¹    w = VΦᵀy/σ²    y* ~ Normal(wᵀφ, σ² + φᵀVφ)
    σ² ~ InvGamma(a₀, b₀),   V = (A⁻¹ + ΦᵀΦ)⁻¹       w = VΦᵀy       y* ~ t_2a(wᵀφ, (b/a)(1 + φᵀVφ))
    with prior σ²A on w      a = a₀ + N/2            b = b₀ + (‖y − Φw‖² + wᵀA⁻¹w)/2

The rows are kept as the triangular factor of [Φ y] and never as ΦᵀΦ. The factor has the same size,
but it does not square the condition number, and it yields residuals without cancellation.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import blas, cho_solve, solve_triangular

from errband.core.arrays import Array, Floats, check_shapes
from errband.core.numerics import call_lapack

_CHUNK_ROWS = 1024
_BLOCK_COLUMNS = 16


@dataclass(frozen=True)
class RowSummary:
    """All that the regression needs to know of its rows, in a size that does not depend on them.

    `factor` is the upper triangular R, (features + 2) square, with RᵀR = [Φ y]ᵀ W [Φ y] for the
    diagonal W of row weights. A row of weight k has noise variance σ²/k.
    """

    factor: Floats
    rows: int
    log_weight_sum: float

    def __post_init__(self) -> None:
        check_shapes(factor=(self.factor, ("m", "m")))

    @classmethod
    def empty(cls, width: int) -> "RowSummary":
        """The summary of no rows with `width` features each."""
        return cls(np.zeros((width + 2, width + 2)), 0, 0.0)

    @classmethod
    def of(cls, features: Array, y: Array, weights: Floats | None = None) -> "RowSummary":
        """Summarise `features` (rows, width), which has no column of ones, and `y` (rows,)."""
        return cls.empty(features.shape[1]).add(features, y, weights)

    @property
    def width(self) -> int:
        return len(self.factor) - 2

    def add(self, features: Array, y: Array, weights: Floats | None = None) -> "RowSummary":
        """The summary of these rows together with the earlier ones. Weights must be positive."""
        factor = np.array(self.factor, order="F")
        for start in range(0, len(y), _CHUNK_ROWS):
            rows = slice(start, start + _CHUNK_ROWS)
            block = np.empty((len(y[rows]), self.width + 2), order="F")
            block[:, :-2], block[:, -2], block[:, -1] = features[rows], 1.0, y[rows]
            if weights is not None:
                block *= np.sqrt(weights[rows, None])
            factor = _absorb(factor, block)
        log_weight_sum = 0.0 if weights is None else float(np.log(weights).sum())
        return RowSummary(
            np.ascontiguousarray(factor), self.rows + len(y), self.log_weight_sum + log_weight_sum
        )


@dataclass(frozen=True)
class Posterior:
    """The weights, bias last, are `mean + root @ z` for a standard Normal or Student-t vector z.

    When `df` is finite, `noise_variance` and `root @ root.T` are parts of a squared scale.
    """

    mean: Floats
    root: Floats
    noise_variance: float
    df: float
    log_evidence: float

    def __post_init__(self) -> None:
        check_shapes(mean=(self.mean, ("m",)), root=(self.root, ("m", "m")))

    def location(self, features: Array) -> Floats:
        """wᵀφ for each row of `features` (rows, width)."""
        return features @ self.mean[:-1] + self.mean[-1]

    def loadings(self, features: Array) -> Floats:
        """L (rows, width + 1), such that LLᵀ is the model covariance between the rows."""
        return features @ self.root[:-1] + self.root[-1]

    def model_variance(self, features: Array) -> Floats:
        """The diagonal of the model covariance."""
        loadings = self.loadings(features)
        return np.einsum("ij,ij->i", loadings, loadings)


def known_noise_posterior(
    summary: RowSummary,
    weight_variance: float | Floats,
    bias_variance: float,
    noise_variance: float,
) -> Posterior:
    """The Normal posterior. `weight_variance` is one number, or one for each feature."""
    mean, root, misfit, occam = _solve(summary, weight_variance, bias_variance, noise_variance)
    log_evidence = known_noise_evidence(summary, misfit, occam, noise_variance)
    return Posterior(mean, root, noise_variance, math.inf, log_evidence)


def bayesian_noise_posterior(
    summary: RowSummary,
    weight_variance: float | Floats,
    bias_variance: float,
    noise_shape: float,
    noise_rate: float,
) -> Posterior:
    """The Student-t posterior under σ² ~ InvGamma(noise_shape, noise_rate).

    The prior variances are in units of σ².
    """
    mean, root, misfit, occam = _solve(summary, weight_variance, bias_variance, 1.0)
    shape, rate = noise_shape + summary.rows / 2, noise_rate + misfit / 2
    log_evidence = bayesian_noise_evidence(summary, misfit, occam, noise_shape, noise_rate)
    return Posterior(mean, root * math.sqrt(rate / shape), rate / shape, 2 * shape, log_evidence)


def known_noise_evidence(
    summary: RowSummary, misfit: float, occam: float, noise_variance: float
) -> float:
    """From the misfit ‖y − Φw‖²/σ² + wᵀA⁻¹w and the Occam term log|A| − log|V|."""
    normaliser = summary.rows * math.log(2 * math.pi * noise_variance) - summary.log_weight_sum
    return -0.5 * (normaliser + occam + misfit)


def bayesian_noise_evidence(
    summary: RowSummary, misfit: float, occam: float, noise_shape: float, noise_rate: float
) -> float:
    """From the misfit ‖y − Φw‖² + wᵀA⁻¹w and the Occam term log|A| − log|V|."""
    shape, rate = noise_shape + summary.rows / 2, noise_rate + misfit / 2
    return (
        -0.5 * (summary.rows * math.log(2 * math.pi) - summary.log_weight_sum + occam)
        + (noise_shape * math.log(noise_rate) - math.lgamma(noise_shape))
        - (shape * math.log(rate) - math.lgamma(shape))
    )


def _solve(
    summary: RowSummary,
    weight_variance: float | Floats,
    bias_variance: float,
    noise_variance: float,
) -> tuple[Floats, Floats, float, float]:
    """w, a root of V, the misfit ‖y − Φw‖²/σ² + wᵀA⁻¹w, and log|A| − log|V|."""
    prior = np.append(np.broadcast_to(weight_variance, summary.width), bias_variance)
    # The prior counts as one more row for each weight, with a target of zero.
    prior_rows = np.asfortranarray(np.diag(np.append(prior**-0.5, 0.0)))
    factor = _absorb(np.asfortranarray(summary.factor / math.sqrt(noise_variance)), prior_rows)
    upper = factor[:-1, :-1]
    mean = solve_triangular(upper, factor[:-1, -1], check_finite=False)
    root = solve_triangular(upper, np.eye(len(upper)), check_finite=False)
    occam = np.log(prior).sum() + 2 * np.log(np.abs(np.diag(upper))).sum()
    return mean, np.ascontiguousarray(root), float(factor[-1, -1] ** 2), float(occam)


def _absorb(factor: Floats, block: Floats) -> Floats:
    """The triangular factor of `factor` stacked on `block`. Both arguments are overwritten."""
    columns = min(_BLOCK_COLUMNS, len(factor))
    return call_lapack("dtpqrt", 0, columns, factor, block, overwrite_a=1, overwrite_b=1)


def conditioned(
    posterior: Posterior, features: Floats, y: Floats, noise_variance: Floats, sign: float = 1.0
) -> Posterior:
    """Add rows to a last layer exactly, or with `sign` -1 take out rows that it has learnt."""
    sd = np.sqrt(noise_variance)
    loadings = posterior.loadings(features) / sd[:, None]
    precision = sign * (loadings.T @ loadings)
    # The jitter follows the size of the rounding errors.
    precision += (1 + 1e-10 + 1e-14 * np.abs(precision).max()) * np.eye(len(precision))
    factor = call_lapack("dpotrf", precision)
    shift = cho_solve((factor, False), loadings.T @ ((y - posterior.location(features)) / sd))
    root = np.ascontiguousarray(blas.dtrsm(1.0, factor, posterior.root, side=1))
    return replace(posterior, mean=posterior.mean + sign * posterior.root @ shift, root=root)
