"""A Gaussian process, as a Bayesian last layer on the features φ(x) = L⁻¹ k(centres, x).

    k(x, x') = a (1 + r + r²/3) e^-r + b (w x)·(w x') + 1        r = √5 ‖w s(x) - w s(x')‖

s is an arsinh that draws in an input's long tails, and w holds the inputs' relevances. L is the
Cholesky factor of k(centres, centres). The variance that the features miss, k(x, x) - ‖φ‖², is
added back. With every row as a centre this is the exact process.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy.linalg import blas

from errband.core.arrays import Array, Floats, as_rows, check_shapes, for_kernel
from errband.inference import matern
from errband.inference.default.prediction import Member
from errband.inference.last_layer import Posterior, conditioned
from errband.kernels.features import cut_strips, predict_process

_WAVES = 512


@dataclass(frozen=True)
class Covariance:
    """`squash` holds s's centre, width and output scale, (3, inputs); `relevance` is w."""

    squash: Floats
    relevance: Floats
    curved: float
    linear: float
    noise_variance: float

    def __post_init__(self) -> None:
        check_shapes(squash=(self.squash, (3, "d")), relevance=(self.relevance, ("d",)))

    def embed(self, x: Array) -> Floats:
        """Return w s(x) and w x, stacked: (2, rows, inputs)."""
        centre, width, gain = self.squash
        return np.array([gain * np.arcsinh((x - centre) / width), x]) * self.relevance

    def between(self, first: Floats, second: Floats) -> Floats:
        """Return k between two sets of embedded rows."""
        result = matern.correlation(first[0], second[0])
        result *= self.curved
        result += (self.linear * first[1]) @ second[1].T
        return np.add(result, 1, out=result)

    def diagonal(self, rows: Floats) -> Floats:
        """Return k(x, x) for embedded rows."""
        return self.curved + self.linear * np.einsum("ij,ij->i", rows[1], rows[1]) + 1


@dataclass(frozen=True)
class KernelFeatures(Member):
    """`centres` are embedded rows, (2, m, inputs), and `whitening` is L⁻¹."""

    TAG: ClassVar[str] = "kernel"

    covariance: Covariance
    centres: Floats
    whitening: Floats
    posterior: Posterior

    def __post_init__(self) -> None:
        count = len(self.posterior.mean) - 1
        check_shapes(
            centres=(self.centres, (2, count, len(self.covariance.relevance))),
            whitening=(self.whitening, (count, count)),
        )

    def features(self, x: Array) -> tuple[Floats, Floats]:
        """Return φ, and the variance that it misses."""
        return kernel_features(self.covariance, self.centres, self.whitening, x)

    def predict_into(self, x: Array, out: Floats) -> None:
        """Predict rows."""
        predict_process(as_rows(x, self.centres.shape[2]), out, *self._constants)

    @cached_property
    def _constants(self) -> tuple[Any, ...]:
        """The arguments of `predict_process`."""
        k, posterior = self.covariance, self.posterior
        return (
            for_kernel(np.vstack([k.squash, k.relevance])),
            for_kernel(self.centres),
            np.vecdot(self.centres[0], self.centres[0]),
            *map(float, (k.curved, k.linear, np.log(k.noise_variance) / 2)),
            *cut_strips(np.c_[np.zeros(len(self.whitening)), np.tril(self.whitening).T]),
            *cut_strips(np.roll(np.c_[posterior.root, posterior.mean], 1, axis=0)),
        )

    def draw(
        self, x: Array, count: int, rng: np.random.Generator, variance: Floats | None = None
    ) -> Floats:
        """Return (count, rows) joint departures of the function from its location.

        What the features miss gets its correlation from random waves of the Matérn spectrum.
        """
        features, missed = self.features(x)
        frequencies = rng.standard_normal((x.shape[1], _WAVES))
        frequencies /= np.sqrt(rng.chisquare(5, _WAVES) / 5)
        phases = rng.uniform(0, 2 * np.pi, _WAVES)
        here, there = (
            np.cos(rows[0] @ frequencies + phases)
            for rows in (self.covariance.embed(x), self.centres)
        )
        waves = here - features @ (self.whitening @ there)
        waves *= np.sqrt(missed / np.maximum((waves**2).sum(axis=1), 1e-300))[:, None]
        loadings = np.hstack([self.posterior.loadings(features), waves])
        return rng.standard_normal((count, loadings.shape[1])) @ loadings.T

    def updated(self, x: Array, y: Floats, noise_variance: Floats, worth: Floats) -> Self:
        """Condition the last layer on more rows."""
        features, missed = self.features(x)
        posterior = conditioned(self.posterior, features, y, noise_variance + missed)
        return replace(self, posterior=posterior)


def kernel_features(
    covariance: Covariance, centres: Floats, whitening: Floats, x: Array
) -> tuple[Floats, Floats]:
    """Return φ at the rows `x`, and the variance that it misses."""
    features, missed = np.empty((len(x), len(whitening))), np.empty(len(x))
    for start in range(0, len(x), 128):  # blocks that stay in the cache
        rows = slice(start, start + 128)
        embedded = covariance.embed(x[rows])
        block = blas.dtrmm(1.0, whitening.T, covariance.between(embedded, centres).T, trans_a=1).T
        features[rows] = block
        missed[rows] = covariance.diagonal(embedded) - np.einsum("ij,ij->i", block, block)
    return features, np.maximum(missed, 0)
