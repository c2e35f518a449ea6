"""Kriging with the sum of a rough and a smooth covariance, each in coordinates of its own.

    k = rough e^-r + smooth (1 + s + s²/3) e^-s + constant

r and s are the distances in the two sets of coordinates, and `amplitudes` holds the three factors.
"""

from typing import Any

import numpy as np

from errband.core.arrays import Floats, Ints, Singles
from errband.kernels.compile import inlined, kernel
from errband.kernels.lanes import LANES, load, spread, sqrt, store
from errband.kernels.tiles import add_product, product
from errband.kernels.vector_math import exp32, f32, prefer_wide_vectors

_TILE = 5
_TOUCHING = f32(1e-4)  # e^-r has no slope at 0


@inlined
def _padded(count: Any) -> Any:
    return (count + LANES - 1) // LANES * LANES


@inlined
def _fill_distances(points: Any, i: Any, out: Any) -> None:
    """Measure from column i of `points` (2, coordinates, padded columns) to every column."""
    for term in range(2):
        for start in range(0, points.shape[2], LANES):
            squares = spread(0)
            for axis in range(points.shape[1]):
                apart = load(points, (term, axis, start)) - points[term, axis, i]
                squares += apart * apart
            store(out, (term, start), sqrt(squares))


@kernel
def fill_correlations(points: Singles, values: Singles, slopes: Singles) -> None:
    """Correlate each block's `points` (blocks, 2, coordinates, m) among themselves.

    `values` and `slopes` are (blocks, 2, m, m). A slope is minus the derivative by half the squared
    distance.
    """
    prefer_wide_vectors()
    m = points.shape[3]
    own = np.zeros((2, points.shape[2], _padded(m)), np.float32)
    distances = np.empty((2, _padded(m)), np.float32)
    for block in range(len(points)):
        for term in range(2):
            for axis in range(points.shape[2]):
                for i in range(m):
                    own[term, axis, i] = points[block, term, axis, i]
        for i in range(m):
            _fill_distances(own, i, distances)
            for j in range(m):
                r = distances[0, j]
                rough = exp32(-r)
                values[block, 0, i, j] = rough
                slopes[block, 0, i, j] = rough / r if r > _TOUCHING else f32(0)
            for j in range(m):
                s = distances[1, j]
                decay = exp32(-s)
                values[block, 1, i, j] = (f32(1) + s + s * s / f32(3)) * decay
                slopes[block, 1, i, j] = (f32(1) + s) * decay / f32(3)


@inlined
def _factorise(upper: Any, k: Any, negated: Any) -> None:
    """Make the first k rows of `upper` those of its upper Cholesky factor, a tile at a time."""
    width = np.uint64(upper.shape[1])
    for top in range(0, k, _TILE):
        end = min(top + _TILE, k)
        add_product(negated[:top, top:end].T, upper[:top, top:], upper[top:end, top:])
        for j in range(top, end):
            inverse = 1 / np.sqrt(upper[j, j])
            for i in range(np.uint64(j), width):
                upper[j, i] *= inverse
                negated[j, i] = -upper[j, i]
            for below in range(j + 1, end):
                factor = upper[j, below]
                for i in range(np.uint64(below), width):
                    upper[below, i] -= factor * upper[j, i]


@kernel
def project(rows: Singles, maps: Floats, out: Singles) -> None:
    """out[metric] = rows[metric] @ maps[metric], summed as doubles. One set of rows serves all."""
    wide, result = np.empty((rows.shape[1], rows.shape[2])), np.empty((out.shape[1], out.shape[2]))
    for at in range(len(maps)):
        if at < len(rows):
            for row in range(len(wide)):
                for j in range(wide.shape[1]):
                    wide[row, j] = rows[at, row, j]
        product(wide, maps[at], result)
        for row in range(len(result)):
            for j in range(result.shape[1]):
                out[at, row, j] = result[row, j]


@kernel
def krige(
    asked: Singles,
    near: Ints,
    weights: Floats,
    out: Floats,
    known: Singles,
    y: Floats,
    noise: Floats,
    amplitudes: Floats,
) -> None:
    """Predict each row of `asked` (rows, 2, coordinates) from its `near` (rows, k) rows of `known`.

    Write to `out` (3, rows) the location, the variance and yᵀK⁻¹y. All come from one Cholesky
    factor, of the neighbours and then the row, with y beside them. `weights` (rows, k) gets the
    neighbours' weights, unless it is empty. All but it and y have a first axis more, of metrics.
    """
    prefer_wide_vectors()
    rows, k = near.shape[1], near.shape[2]
    points = np.zeros((2, known.shape[3], _padded(k + 1)), np.float32)
    distances, upper = np.empty((2, _padded(k + 1)), np.float32), np.empty((k + 1, k + 2))
    negated = np.empty(upper.shape)
    for job in range(len(asked) * rows):
        at, row = job // rows, job % rows
        rough, smooth, constant = f32(amplitudes[at, 0]), f32(amplitudes[at, 1]), amplitudes[at, 2]
        for term in range(2):
            for axis in range(points.shape[1]):
                for i in range(k):
                    points[term, axis, i] = known[at, np.uint64(near[at, row, i]), term, axis]
                points[term, axis, k] = asked[at, row, term, axis]
        for i in range(k + 1):
            _fill_distances(points, i, distances)
            for j in range(k + 1):
                r, s = distances[0, j], distances[1, j]
                curve = smooth * (f32(1) + s + s * s / f32(3)) * exp32(-s)
                upper[i, j] = constant + (rough * exp32(-r) + curve)
        for i in range(k):
            upper[i, i] += noise[at, near[at, row, i]]
            upper[i, k + 1] = y[near[at, row, i]]

        _factorise(upper, k, negated)
        location, variance, misfit = 0.0, upper[k, k], 0.0
        for j in range(k):
            location += upper[j, k] * upper[j, k + 1]
            variance -= upper[j, k] * upper[j, k]
            misfit += upper[j, k + 1] * upper[j, k + 1]
        out[at, 0, row], out[at, 2, row] = location, misfit
        out[at, 1, row] = np.maximum(variance, 0.0)
        for j in range(weights.shape[1] - 1, -1, -1):
            rest = upper[j, k]
            for p in range(j + 1, k):
                rest -= upper[j, p] * weights[row, p]
            weights[row, j] = rest / upper[j, j]


@kernel
def average_metrics(each: Floats, floors: Floats, prior_rows: float, k: int, out: Floats) -> None:
    """Size and average `krige`'s answers, (metrics, 3, rows), as in `predictors/neighbours.py`.

    `floors` holds each metric's closest variance and its noise variance. `out` gets the location,
    the variance and the log of the noise's scale.
    """
    for row in range(each.shape[2]):
        location = variance = noise = 0.0
        for at in range(len(each)):
            size = (prior_rows + each[at, 2, row]) / (prior_rows + k)
            location += each[at, 0, row]
            variance += size * each[at, 1, row]
            noise += size * (max(each[at, 1, row], floors[at, 0]) + floors[at, 1])
        out[0, row], out[1, row] = location / len(each), variance / len(each)
        out[2, row] = np.log(noise / len(each)) / 2
