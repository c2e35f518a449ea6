"""Sobol indices: each group's share of the variance of the prediction f.

Groups are drawn independently from the reference rows. A and B are two such samples, and A_j is A
with group j from B. With f centred,

    alone_j = mean f(B) (f(A_j) - f(A)) / V        total_j = ½ mean (f(A_j) - f(A))² / V

An interval joins three doubts: about the function, from the model's joint draws; about how the
inputs are spread, from a Bayesian bootstrap of the reference rows; and the sample's own error.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.stats import kstest, qmc

from errband.core.arrays import Floats, Ints
from errband.explaining.basis import Basis
from errband.explaining.mixing import PREDICTION, Mixer
from errband.explaining.result import LEVEL, Share
from errband.explaining.surrogate import Surrogate

DRAWS = 200
_PREDICTIONS, _MOST_POINTS, _DRAWN_ROWS = 12_000, 2048, 3000
_BLOCKS, _BOOTSTRAPS = 8, 50
_FEWEST_EVEN, _UNEVEN = 200, 0.01  # rows, and the level of the test of an even spread


@dataclass(frozen=True)
class Sample:
    """Made-up rows, with leading axes (2 + groups, points) for A, B and each A_j.

    `h` holds their basis functions, and `answers` the model's.
    """

    donors: Ints
    h: Floats
    answers: Floats

    @classmethod
    def draw(cls, mixer: Mixer, basis: Basis, h: Floats, rng: np.random.Generator) -> Self:
        """Spread Sobol points evenly over the reference rows, whose basis functions are `h`."""
        count = len(mixer.groups)
        points = _points(_PREDICTIONS, count)
        ranks = (qmc.Sobol(2 * count, rng=rng).random(points) * len(h)).astype(int)
        order = np.argsort(basis.leading(h), axis=0, kind="stable")
        a, b = (np.take_along_axis(order, part, 0) for part in (ranks[:, ::2], ranks[:, 1::2]))
        donors = np.concatenate([[a, b], np.where(np.eye(count, dtype=bool)[:, None], b, a)])
        functions = h[donors[..., basis.owners], np.arange(h.shape[1])]
        return cls(donors, functions, mixer.answers(donors))

    @property
    def drawn(self) -> Ints:
        """The donors of the first points, which are few enough for joint draws."""
        return self.donors[:, : _points(_DRAWN_ROWS, self.donors.shape[-1])]

    def surrogate(self, basis: Basis, answer: int) -> Surrogate:
        """Fit a stand-in for one of the model's answers."""
        f, h = self.answers[..., answer], self.h.reshape(self.answers[..., 0].size, -1)
        additive = Surrogate.fit(basis, h, f.ravel(), np.zeros(0))
        interaction = _variances(f - additive(self.h))[1 + basis.groups :]
        return Surrogate.fit(basis, h, f.ravel(), interaction)


def find_shares(
    sample: Sample, surrogate: Surrogate, h: Floats, draws: Floats | None, rng: np.random.Generator
) -> list[Share]:
    """Return each group's share. `draws` are of the function at `sample.drawn`, if it has any."""
    f, g = sample.answers[..., PREDICTION], surrogate(sample.h)
    count = len(f) - 2
    if np.ptp(f) <= 1e-12 * np.abs(f).max():
        return [Share(0.0, 0.0, None, None)] * count
    chances = np.column_stack([_chances(values) for values in surrogate.basis.leading(h).T])
    variances = surrogate.variances(h, chances) + _variances(f) - _variances(g)
    alone, total = point = _as_shares(variances)
    if draws is None:
        return [Share(own, whole, None, None) for own, whole in point.T.tolist()]

    near = f[:, : draws.shape[-1]]
    of_function = _variances(near + draws - draws.mean(axis=0)) - _variances(near)
    weights = rng.dirichlet(np.ones(len(h)), _BOOTSTRAPS)[..., None]
    of_inputs = np.array([surrogate.variances(h, each.repeat(count, 1)) for each in weights])
    of_inputs -= of_inputs.mean(axis=0)
    blocks = _variances(np.array(np.hsplit(f, _BLOCKS))) - _variances(
        np.array(np.hsplit(g, _BLOCKS))
    )
    of_sample = (
        rng.standard_normal((len(draws), _BLOCKS)) @ (blocks - blocks.mean(0)) / (_BLOCKS - 1)
    )
    possible = variances + of_function + np.resize(of_inputs, of_function.shape) + of_sample
    ends = _interval(point, _as_shares(possible)).tolist()
    return [
        Share(float(alone[at]), float(total[at]), tuple(ends[0][at]), tuple(ends[1][at]))
        for at in range(count)
    ]


def _chances(values: Floats) -> Floats:
    """Return the chance of drawing each reference row for one group.

    Many values that cannot be told from an even spread, such as a simulation's random inputs, stand
    for one: each weighs as much as the stretch that it is nearest to, which undoes any clumps.
    """
    distinct, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    low, span = distinct[0], np.ptp(distinct)
    if len(distinct) < _FEWEST_EVEN or kstest(values, "uniform", (low, span)).pvalue < _UNEVEN:
        return np.full(len(values), 1 / len(values))
    edges = np.r_[low, (distinct[1:] + distinct[:-1]) / 2, distinct[-1]]
    return (np.diff(edges) / span / counts)[places]


def _interval(point: Floats, possible: Floats) -> Floats:
    """Return the ends, (..., 2), given the `possible` values along the first axis.

    Errors in a function add variance, so the draws' shares lie to one side of the prediction's. The
    prediction's own errors may have moved it as far from the truth, so the other side is kept too.
    """
    low, middle, high = np.quantile(possible, [(1 - LEVEL) / 2, 0.5, (1 + LEVEL) / 2], axis=0)
    shift = 2 * (point - middle)
    return np.stack([low + np.minimum(shift, 0), high + np.maximum(shift, 0)], axis=-1).clip(0, 1)


def _points(rows: int, groups: int) -> int:
    """Return the power of two, as Sobol points need, that keeps a sample within `rows`."""
    return min(2 ** int(np.log2(rows / (2 + groups))), _MOST_POINTS)


def _variances(f: Floats) -> Floats:
    """Turn (..., 2 + groups, points) into V, the groups' variances alone, and those in total."""
    f = f - f[..., :2, :].mean(axis=(-2, -1), keepdims=True)
    change = f[..., 2:, :] - f[..., :1, :]
    whole = (f[..., :2, :] ** 2).mean(axis=(-2, -1))[..., None]
    return np.concatenate([whole, (f[..., 1:2, :] * change).mean(-1), (change**2).mean(-1) / 2], -1)


def _as_shares(variances: Floats) -> Floats:
    """Turn `_variances` into (..., 2, groups), with 0 <= alone <= total <= 1."""
    shares = variances[..., 1:] / np.maximum(variances[..., :1], np.finfo(float).tiny ** 0.5)
    alone, total = np.split(shares.clip(0, 1), 2, axis=-1)
    return np.stack([np.minimum(alone, total), total], axis=-2)
