"""The Gaussian-process expert, as a Bayesian last layer on the features φ(x) = L⁻¹ k(centres, x).

L is the Cholesky factor of k(centres, centres). The variance that the features miss,
k(x, x) - ‖φ‖², is added back. With every row as a centre this is the exact process.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import blas

from errband.core.arrays import Array, Floats, Ints, check_shapes
from errband.core.numerics import call_lapack
from errband.core.parallel import stop_if_abandoned
from errband.inference.default.covariance import JITTER, Covariance
from errband.inference.default.expert import Opinion, Task, conditioned, thinned
from errband.inference.default.pooling import POOL
from errband.inference.last_layer import Posterior, RowSummary, known_noise_posterior

CENTRES = 400
_TUNING_ROWS = 350
_FEW_ROWS = 250
_MANY_COLUMNS, _DILUTING_ROWS = 20, 4000
_MOST_ROWS = 6000
_WAVES = 512


@dataclass(frozen=True)
class ProcessMember:
    """`centres` are embedded rows, (2, m, inputs), and `whitening` is L⁻¹."""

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

    @cached_property
    def _corner(self) -> Floats:
        return np.ascontiguousarray(self.posterior.root[:-1, :-1])

    def features(self, x: Array) -> tuple[Floats, Floats]:
        """Return φ, and the variance that it misses."""
        return _features(self.covariance, self.centres, self.whitening, x)

    def opinion(self, x: Array) -> Opinion:
        """Predict rows."""
        features, missed = self.features(x)
        # The posterior's root is upper triangular, which halves the work of its `model_variance`.
        root, location = self.posterior.root, self.posterior.location(features)
        bias = features @ root[:-1, -1] + root[-1, -1]
        loadings = blas.dtrmm(1.0, self._corner.T, features.T, lower=1, overwrite_b=1).T
        variance = np.einsum("ij,ij->i", loadings, loadings) + bias**2 + missed
        log_noise = np.full(len(x), np.log(self.covariance.noise_variance) / 2)
        return Opinion(location, variance, log_noise)

    def draw(self, x: Array, count: int, rng: np.random.Generator) -> Floats:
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

    def updated(self, x: Array, y: Floats, noise_variance: Floats) -> Self:
        """Condition the last layer on more rows."""
        features, missed = self.features(x)
        posterior = conditioned(self.posterior, features, y, noise_variance + missed)
        return replace(self, posterior=posterior)


def fold_sets(task: Task, sources: Ints) -> list[list[int]]:
    """Say which folds share one tuning.

    With few rows or many columns, the relevances fit the noise of the rows that they are tuned on,
    whose errors then look too small. Each fold then has its own, unless such rows are rare.
    """
    folds, rows = list(range(task.fold_count)), len(task.y)
    wide = len(np.unique(sources)) > _MANY_COLUMNS and rows < _DILUTING_ROWS
    return [[fold] for fold in folds] if rows <= _FEW_ROWS or wide else [folds]


def kept_members(task: Task, members: Sequence[ProcessMember]) -> tuple[ProcessMember, ...]:
    """Keep every tuning of a small table. On a larger one, each is too costly to predict with.

    With pools, five posteriors would be as many equations for the targets as there are rows.
    """
    return tuple(members if len(task.y) <= _FEW_ROWS and task.pools is None else members[:1])


def fit_process(
    task: Task, sources: Ints, folds: Sequence[int]
) -> tuple[ProcessMember, list[Opinion]]:
    """Fit a member on all rows, and return it with its opinion of each fold when blind to it."""
    everything = np.arange(len(task.y))
    tuning = thinned(task.training(folds[0]) if len(folds) == 1 else everything, _TUNING_ROWS)
    covariance = Covariance.fit(task.x[tuning], task.y[tuning], sources, task.pools is not None)
    rows = task.sample(everything, CENTRES if task.pools is None else CENTRES * POOL)
    centres = covariance.embed(np.unique(task.summarised(rows, task.x[rows])[0][0], axis=0))
    matrix = covariance.between(centres, centres)
    matrix += JITTER * matrix.diagonal().max() * np.eye(len(matrix))
    factor = call_lapack("dpotrf", matrix, lower=1)
    whitening = np.ascontiguousarray(call_lapack("dtrtri", factor, lower=1))

    rows = thinned(everything, _MOST_ROWS)
    features, missed = _features(covariance, centres, whitening, task.x[rows])
    noise = covariance.noise_variance + missed
    stop_if_abandoned()
    posterior = known_noise_posterior(RowSummary.of(features, task.y[rows], 1 / noise), 1, 1, 1)
    member = ProcessMember(covariance, centres, whitening, posterior)
    opinions = []
    for fold in folds:
        stop_if_abandoned()
        own = task.folds[rows] == fold
        blind = conditioned(posterior, features[own], task.y[rows[own]], noise[own], sign=-1)
        opinions.append(replace(member, posterior=blind).opinion(task.x[task.held_out(fold)]))
    return member, opinions


def _features(
    covariance: Covariance, centres: Floats, whitening: Floats, x: Array
) -> tuple[Floats, Floats]:
    features, missed = np.empty((len(x), len(whitening))), np.empty(len(x))
    for start in range(0, len(x), 128):  # blocks that stay in the cache
        rows = slice(start, start + 128)
        embedded = covariance.embed(x[rows])
        block = blas.dtrmm(1.0, whitening.T, covariance.between(embedded, centres).T, trans_a=1).T
        features[rows] = block
        missed[rows] = covariance.diagonal(embedded) - np.einsum("ij,ij->i", block, block)
    return features, np.maximum(missed, 0)
