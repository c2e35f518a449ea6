"""Kriging with the sum of a rough and a smooth covariance, each in coordinates of its own.

    k = rough e^-r + smooth (1 + s + s²/3) e^-s + constant

r and s are the distances in the two sets of coordinates, and `amplitudes` holds the three factors.
"""

from typing import Any

import numpy as np

from errband.core.arrays import Floats, Ints, Singles
from errband.kernels.compile import inlined, kernel
from errband.kernels.vector_math import exp32, f32, prefer_wide_vectors

_TOUCHING = f32(1e-4)  # e^-r has no slope at 0


@inlined
def _fill_distances(points: Any, i: Any, out: Any) -> None:
    """Measure from column i of `points` (2, coordinates, m) to every column."""
    for term in range(2):
        squares = out[term]
        for j in range(len(squares)):
            squares[j] = 0
        for axis in range(points.shape[1]):
            values = points[term, axis]
            centre = values[i]
            for j in range(len(squares)):
                squares[j] += (values[j] - centre) * (values[j] - centre)
        for j in range(len(squares)):
            squares[j] = np.sqrt(squares[j])


@kernel
def fill_correlations(points: Singles, values: Singles, slopes: Singles) -> None:
    """Correlate each block's `points` (blocks, 2, coordinates, m) among themselves.

    `values` and `slopes` are (blocks, 2, m, m). A slope is minus the derivative by half the squared
    distance.
    """
    prefer_wide_vectors()
    m = points.shape[3]
    distances = np.empty((2, m), np.float32)
    for block in range(len(points)):
        for i in range(m):
            _fill_distances(points[block], i, distances)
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
def _finish_row(upper: Any, j: Any) -> None:
    """Turn row j of a matrix into that of its upper Cholesky factor, as the rows above it are."""
    row = upper[j, j:]
    for p in range(0, j - 3, 4):  # four rows a pass, since storing costs more than multiplying
        a, b, c, d = upper[p, j:], upper[p + 1, j:], upper[p + 2, j:], upper[p + 3, j:]
        a0, b0, c0, d0 = a[0], b[0], c[0], d[0]
        for i in range(len(row)):
            row[i] -= a0 * a[i] + b0 * b[i] + c0 * c[i] + d0 * d[i]
    for p in range(j - j % 4, j):
        a = upper[p, j:]
        a0 = a[0]
        for i in range(len(row)):
            row[i] -= a0 * a[i]
    inverse = 1 / np.sqrt(row[0])
    for i in range(len(row)):
        row[i] *= inverse


@kernel
def krige(
    known: Singles,
    y: Floats,
    noise: Floats,
    amplitudes: Floats,
    asked: Singles,
    near: Ints,
    weights: Floats,
    out: Floats,
) -> None:
    """Predict each row of `asked` (rows, 2, coordinates) from its `near` (rows, k) rows of `known`.

    Write those rows' `weights` (rows, k) and, in `out` (2, rows), the variance and yᵀK⁻¹y. Both
    come from one Cholesky factor, of the neighbours and then the row, with y beside them.
    """
    prefer_wide_vectors()
    k, rough, smooth = near.shape[1], f32(amplitudes[0]), f32(amplitudes[1])
    points = np.empty((2, known.shape[2], k + 1), np.float32)
    distances, upper = np.empty((2, k + 1), np.float32), np.empty((k + 1, k + 2))
    for row in range(len(asked)):
        for i in range(k + 1):
            point = asked[row] if i == k else known[near[row, i]]
            for term in range(2):
                for axis in range(points.shape[1]):
                    points[term, axis, i] = point[term, axis]
        for i in range(k + 1):
            _fill_distances(points, i, distances)
            for j in range(k + 1):
                r, s = distances[0, j], distances[1, j]
                curve = smooth * (f32(1) + s + s * s / f32(3)) * exp32(-s)
                upper[i, j] = amplitudes[2] + (rough * exp32(-r) + curve)
        for i in range(k):
            upper[i, i] += noise[near[row, i]]
            upper[i, k + 1] = y[near[row, i]]

        variance, misfit = upper[k, k], 0.0
        for j in range(k):
            _finish_row(upper, j)
            variance -= upper[j, k] * upper[j, k]
            misfit += upper[j, k + 1] * upper[j, k + 1]
        out[0, row], out[1, row] = max(variance, 0.0), misfit
        for j in range(k - 1, -1, -1):
            rest = upper[j, k]
            for p in range(j + 1, k):
                rest -= upper[j, p] * weights[row, p]
            weights[row, j] = rest / upper[j, j]
