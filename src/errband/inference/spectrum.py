"""The last layer of `last_layer` under many priors at once, from one decomposition of the rows.

A prior is (α_W, α_b, σ²) for known noise, or (α_W, α_b, a₀, b₀) for Bayesian noise. Either gives
ridges λ_W and λ_b: σ²/α for the first form, and 1/α for the second. In the basis of the features'
singular vectors, with singular values s, the ones become a column u and the targets a column t, and
the weights are independent given the bias. With k = λ_W / (λ_W + s²):

    p = Σ ku² + λ_b        bias = Σ kut / p        misfit = Σ kt² − p · bias²
    weights = s (t − u · bias) / (λ_W + s²)        occam = log(p / λ_b) − Σ log k

so an evidence costs time in proportion to the features. The last two entries of u and t lie outside
the span of the features, and have s = 0.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.linalg import svd

from errband.core.arrays import Array, Floats
from errband.distributions.predictive import Predictive
from errband.inference.last_layer import RowSummary, bayesian_noise_evidence, known_noise_evidence


class Spectrum:
    """The decomposition of one summary of rows: `values`, `ones` and `targets` are s, u and t."""

    def __init__(self, summary: RowSummary) -> None:
        try:
            left, values, right = svd(summary.factor[:-2, :-2])
        except np.linalg.LinAlgError:  # the quick algorithm, rarely, fails to converge
            left, values, right = svd(summary.factor[:-2, :-2], lapack_driver="gesvd")
        rotated = np.vstack([left.T @ summary.factor[:-2, -2:], summary.factor[-2:, -2:]])
        self.summary, self.basis = summary, right.T
        self.values = np.append(values, [0.0, 0.0])
        self.ones, self.targets = rotated.T
        self._squares = self.values**2
        self._products = np.array([self.ones**2, self.ones * self.targets])
        # A sampler often moves the noise's prior while the ridges stay as they are.
        self._recent_solve = lru_cache(maxsize=1)(self.solve)

    def log_evidence(self, prior: Sequence[float]) -> float:
        """The log evidence under one prior."""
        unit = prior[2] if len(prior) == 3 else 1.0
        _, _, misfit, occam = self._recent_solve(unit / prior[0], unit / prior[1])
        if len(prior) == 3:
            return known_noise_evidence(self.summary, misfit / unit, occam, unit)
        return bayesian_noise_evidence(self.summary, misfit, occam, prior[2], prior[3])

    def solve(self, ridge: float, bias_ridge: float) -> tuple[float, float, float, float]:
        """p, the bias, the misfit and the Occam term."""
        kept = ridge / (ridge + self._squares)
        precision, moment = (self._products @ kept).tolist()
        precision += bias_ridge
        bias = moment / precision
        residuals = self.targets - bias * self.ones
        misfit = float((kept * residuals) @ residuals) + bias_ridge * bias**2
        occam = math.log(precision / bias_ridge) - float(np.log(kept).sum())
        return precision, bias, misfit, occam


class PriorMixture:
    """The equal mixture of the posteriors under `priors`, (components, 3 or 4)."""

    def __init__(self, spectrum: Spectrum, priors: Floats) -> None:
        known = priors.shape[1] == 3
        ridges = (priors[:, 2:3] if known else 1.0) / priors[:, :2]
        precision, self._bias, misfit, _ = np.array([spectrum.solve(*pair) for pair in ridges]).T
        self._df, self._noise = np.full(len(priors), np.inf), priors[:, 2]
        if not known:
            self._df = 2 * priors[:, 2] + spectrum.summary.rows
            self._noise = (2 * priors[:, 3] + misfit) / self._df
        values, ones, targets = (
            column[:-2, None] for column in (spectrum.values, spectrum.ones, spectrum.targets)
        )
        spread = 1 / (ridges[:, 0] + values**2)
        self._basis = spectrum.basis
        self._weights = spread * values * (targets - ones * self._bias)
        self._coupling = spread * values * ones
        self._weight_variance, self._bias_variance = self._noise * spread, self._noise / precision

    def predict(self, features: Array) -> Predictive:
        """Predict `features` (rows, width)."""
        rotated = features @ self._basis
        variance = rotated**2 @ self._weight_variance
        variance += (1 - rotated @ self._coupling) ** 2 * self._bias_variance
        return Predictive(rotated @ self._weights + self._bias, self._noise, variance, self._df)

    def mean_weights(self) -> Floats:
        """The mean of the weights, bias last."""
        return np.append(self._basis @ self._weights.mean(axis=1), self._bias.mean())

    def draw_weights(self, count: int, rng: np.random.Generator) -> Floats:
        """Draw (count, width + 1) weights, bias last."""
        chosen = rng.integers(len(self._df), size=count)
        z = rng.standard_normal((len(self._basis) + 1, count))
        if np.isfinite(self._df).all():
            z *= np.sqrt(self._df[chosen] / rng.chisquare(self._df[chosen]))
        shift = z[-1] * np.sqrt(self._bias_variance[chosen])
        weights = self._weights[:, chosen] - self._coupling[:, chosen] * shift
        weights += z[:-1] * np.sqrt(self._weight_variance[:, chosen])
        return np.vstack([self._basis @ weights, self._bias[chosen] + shift]).T
