"""How badly a metric predicts rows from their neighbours, and its gradient.

Each of the covariance's two terms has its own monotone warp of each input, and its own relevances.
The rough term also has a full linear map of the warped inputs. In a block of m neighbouring rows,
one inverse gives every leave-one-out error: e = K⁻¹y / diag K⁻¹. Over n rows in all,

    loss = 0.9 log Σ c (√(1 + e²/c) - 1) / 2  +  0.1 (log yᵀK⁻¹y + log |K| / m) / 2
           + 0.006 log(rough / noise)  +  the priors / n

c is four mean squared errors, held constant in the gradient. The second part is the evidence at its
best scale. The third settles what the rows leave open, by calling noise whatever could be noise.
"""

from typing import NamedTuple

import numpy as np

from errband.core.arrays import Array, Floats, Ints, Singles
from errband.inference.default.predictors.neighbours import Metric
from errband.kernels.kriging import fill_correlations

_EVIDENCE, _FOR_NOISE, _SOFT = 0.1, 0.006, 4.0
_PRIOR_SDS = (0.7, 1.5, 1.5, 2.5, 0.75)  # in the order of `Parameters`
_FIRST_SCALES = np.array([1.0, 2.0])  # over the rows' spread
_FIRST_AMPLITUDES = np.array([0.3, 0.7, 0.5, 0.1])
_LEAST_NOISE = 1e-5  # of the amplitudes, since the covariances are in single precision
_MIXING_GAIN, _MIXING_RIDGE, _MOST_MIXED = 0.4, 0.01, 16
_MOST_COORDINATES, _SEARCHED = 48, 12
_SEARCH_WEIGHTS = (1.0, 0.5)  # the rough term has the more to gain from near rows


class Parameters(NamedTuple):
    """Views of one vector, whose prior mean is 0. All but `mixing` are logs of factors."""

    pieces: Array  # (2, ramps)
    relevances: Array  # (2, inputs)
    scales: Array  # (2,)
    amplitudes: Array  # (4,): rough, smooth, constant and noise
    mixing: Array  # (inputs, mixed coordinates)


class Scored(NamedTuple):
    """`size` is the factor on the covariance that the evidence favours."""

    gradient: Floats
    size: float


class MetricLoss:
    """`ramps` (rows, ramps) are pieces of the inputs `columns`. `y` holds means of `counts`.

    The spread of the rows `sample` sets the first scales, and the axes that are kept.
    """

    def __init__(
        self, ramps: Singles, columns: Ints, y: Floats, counts: Floats, sample: Ints
    ) -> None:
        self.ramps, self.columns, self.y, self.counts = ramps, columns, y, counts
        self.sample, self.bent = ramps[sample], np.bincount(columns)[columns] > 1
        warped = np.add.reduceat(self.sample, np.flatnonzero(np.diff(columns, prepend=-1)), axis=1)
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(warped.T)))
        self.first_scales = _FIRST_SCALES / np.sqrt(max(variances.sum(), 1e-6))
        self.whitening = _MIXING_GAIN * axes / np.sqrt(variances + _MIXING_RIDGE)
        inputs = len(axes)
        self.shapes = [
            (2, len(columns)),
            (2, inputs),
            (2,),
            (4,),
            (inputs, min(inputs, _MOST_MIXED)),
        ]
        sizes = [int(np.prod(shape)) for shape in self.shapes]
        self.ends, self.precisions = (
            np.cumsum(sizes)[:-1],
            np.repeat(_PRIOR_SDS, sizes) ** -2 / len(y),
        )

    def unpack(self, vector: Array) -> Parameters:
        """Name the parts of a vector as long as `precisions`."""
        parts = zip(np.split(vector, self.ends), self.shapes, strict=True)
        return Parameters._make(part.reshape(shape) for part, shape in parts)

    def metric(self, vector: Array, size: float) -> Metric:
        """Return the metric as it is stored, along its main axes."""
        p = self.unpack(vector)
        pieces, gains, mixing = self._factors(p)
        rough = pieces[0].T * gains[0], pieces[0].T @ mixing
        maps = [np.hstack(rough, dtype=float), (pieces[1].T * gains[1]).astype(float)]
        kept = min(len(mixing), _MOST_COORDINATES)
        maps = [each @ _main_axes(self.sample @ each, kept) for each in maps]
        weights = np.repeat(_SEARCH_WEIGHTS, kept)
        search = weights[:, None] * _main_axes(self.sample @ np.hstack(maps) * weights, _SEARCHED)
        amplitudes = size * _amplitudes(p)
        return Metric(np.stack(maps, axis=1), search, amplitudes[:3], float(amplitudes[3]))

    def __call__(self, vector: Array, rows: Ints) -> Scored:
        """Score the blocks `rows`, (blocks, m). Their arrays keep the rows along the last axis."""
        p, (blocks, m), counts = self.unpack(vector), rows.shape, self.counts[rows]
        (pieces, gains, mixing), amplitudes = self._factors(p), _amplitudes(p)
        inputs, factors = len(mixing), amplitudes[:2].astype(np.float32)
        ramps = self.ramps[rows][:, None]
        ramps -= ramps.mean(axis=2, keepdims=True)  # which spares the products' last digits
        warped = pieces @ ramps.swapaxes(2, 3)
        points = np.zeros((blocks, 2, inputs + mixing.shape[1], m), np.float32)
        points[:, :, :inputs], points[:, 0, inputs:] = (
            gains[..., None] * warped,
            mixing.T @ warped[:, 0],
        )
        values, slopes = np.empty((2, blocks, 2, m, m), np.float32)
        fill_correlations(points, values, slopes)
        matrix = np.einsum("t,btij->bij", factors, values).astype(np.float64) + amplitudes[2]
        _diagonal(matrix)[:] += amplitudes[3] / counts
        pull, size = _by_covariance(matrix, self.y[rows][..., None])

        g = self.unpack(gradient := self.precisions * vector)
        by_noise = (_diagonal(pull) / counts).sum()
        by_term = np.einsum("bij,btij->t", pull, values) + _LEAST_NOISE * by_noise
        g.amplitudes[:] += (
            _FIRST_AMPLITUDES * np.exp(p.amplitudes) * [*by_term, pull.sum(), by_noise]
        )
        g.amplitudes[[0, 3]] += [_FOR_NOISE, -_FOR_NOISE]
        slopes *= pull[:, None]
        by_point = points @ slopes - points * slopes.sum(axis=2, keepdims=True)
        by_point *= 2 * factors[:, None, None]
        by_log = np.einsum("btem,btem->te", by_point, points)
        g.scales[:] += by_log.sum(axis=1)
        g.relevances[:] += by_log[:, :inputs]
        by_mixing = (warped[:, 0] @ by_point[:, 0, inputs:].swapaxes(1, 2)).sum(axis=0)
        g.mixing[:] += self.first_scales[0] * np.exp(p.scales[0]) * self.whitening.T @ by_mixing
        by_warped = gains[..., None] * by_point[:, :, :inputs]
        by_warped[:, 0] += mixing @ by_point[:, 0, inputs:]
        g.pieces[:] += self.bent * ((by_warped @ ramps).sum(axis=0) * pieces).sum(axis=1)
        return Scored(gradient, size)

    def _factors(self, p: Parameters) -> list[Singles]:
        """Return the maps from ramps to warped inputs, those inputs' gains, and the full map."""
        pieces = np.zeros((2, len(p.mixing), len(self.columns)), np.float32)
        pieces[:, self.columns, np.arange(len(self.columns))] = np.exp(p.pieces)
        scales = self.first_scales * np.exp(p.scales)
        gains, mixing = (
            np.exp(p.relevances) * scales[:, None],
            scales[0] * self.whitening @ p.mixing,
        )
        return [pieces, gains.astype(np.float32), mixing.astype(np.float32)]


def _amplitudes(p: Parameters) -> Floats:
    amplitudes = _FIRST_AMPLITUDES * np.exp(p.amplitudes)
    amplitudes[3] += _LEAST_NOISE * amplitudes[:2].sum()
    return amplitudes


def _by_covariance(matrix: Floats, y: Floats) -> tuple[Singles, float]:
    """Differentiate the loss's first two parts by each block's K. Also return yᵀK⁻¹y a row."""
    inverse = np.linalg.inv(matrix)
    solved, precision = inverse @ y, _diagonal(inverse)[..., None]
    errors, size = solved / precision, float(np.vdot(y, solved)) / y.size + 1e-12
    knee = _SOFT * np.mean(errors**2) + 1e-24
    softened = np.sqrt(1 + errors**2 / knee)
    by_error = (1 - _EVIDENCE) * errors / softened / (2 * knee * (softened - 1).sum() + 1e-24)
    evidence = _EVIDENCE / (2 * y.size)
    back = (inverse @ (by_error / precision) + evidence * solved / size) / 2
    inverse, weights = (
        inverse.astype(np.float32),
        (by_error * errors / precision).astype(np.float32),
    )
    left, right = (
        np.concatenate(pair, 2, dtype=np.float32) for pair in ((back, solved), (solved, back))
    )
    return inverse @ (weights * inverse) + evidence * inverse - left @ right.swapaxes(1, 2), size


def _diagonal(matrices: Array) -> Array:
    return np.einsum("bii->bi", matrices)


def _main_axes(points: Floats, most: int) -> Floats:
    """Return the directions in which `points` vary most, as columns."""
    return np.linalg.eigh(points.T @ points)[1][:, ::-1][:, :most]
