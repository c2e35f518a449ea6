"""Predicting from features under a Bayesian last layer: a network's, or a Gaussian process's.

Each kernel writes to `out` (3, rows) the location, its variance and the log of the noise's scale.
A last layer is the matrix that takes [1, features] to the loadings, whose squares add up to the
variance, and then to the outputs.
"""

import math
from typing import cast

import numpy as np

from errband.core.arrays import Floats, Ints, Singles
from errband.kernels.compile import inlined, kernel
from errband.kernels.network import VALUES, block, forward
from errband.kernels.tiles import product

_WIDTH = 32  # of a strip: a tile of the widest registers
_BLOCK = 40  # rows at a time, which stay in the cache
_INPUTS = cast(int, np.int64(0))  # a level; Numba would compile `block` again for a literal


def cut_strips(matrix: Floats) -> tuple[Floats, Ints]:
    """Cut a matrix into strips of columns, and return them end to end, with their heights.

    A strip ends at its last row that is not zero, which halves the work for an upper triangle.
    Columns of zeros on the left fill up the first.
    """
    padded = np.hstack([np.zeros((len(matrix), -matrix.shape[1] % _WIDTH)), matrix])
    strips = padded.reshape(len(matrix), -1, _WIDTH).swapaxes(0, 1)
    heights = (strips.any(axis=2) * np.arange(1, len(matrix) + 1)).max(axis=1)
    return strips[np.arange(len(matrix)) < heights[:, None]], heights


@kernel
def _multiply(rows: Floats, strips: Floats, heights: Ints) -> Floats:
    """Return rows @ matrix, for a matrix from `cut_strips`."""
    out, top = np.empty((len(rows), _WIDTH * len(heights))), 0
    for at in range(len(heights)):
        product(rows, strips[top : top + heights[at]], out[:, at * _WIDTH : (at + 1) * _WIDTH])
        top += heights[at]
    return out


@inlined
def _squares(values: Floats, row: int, stop: int) -> float:
    total = 0.0
    for column in range(stop):
        total += values[row, column] * values[row, column]
    return total


@kernel
def predict_network(
    x: Singles,
    out: Floats,
    parameters: Singles,
    sizes: Ints,
    activation: int,
    last_layer: Floats,
    heights: Ints,
    least_log_noise: float,
    most_log_noise: float,
) -> None:
    """The features are the last hidden level. The outputs are the log noise and the location."""
    level, units = len(sizes) - 2, 0
    for size in sizes:
        units += size
    work = np.empty((2, min(len(x), _BLOCK) * units), np.float32)
    features = np.empty((min(len(x), _BLOCK), 1 + sizes[level]))
    for start in range(0, len(x), _BLOCK):
        rows = min(_BLOCK, len(x) - start)
        inputs = block(work, VALUES, sizes, _INPUTS, rows)
        for row in range(rows):
            for unit in range(sizes[0]):
                inputs[row, unit] = x[start + row, unit]
        forward(parameters, sizes[: level + 1], activation, activation, work, rows)
        hidden = block(work, VALUES, sizes, level, rows)
        for row in range(rows):
            features[row, 0] = 1
            for unit in range(sizes[level]):
                features[row, 1 + unit] = hidden[row, unit]
        results = _multiply(features[:rows, 0:], last_layer, heights)
        for row in range(rows):
            out[0, start + row] = results[row, -1]
            out[1, start + row] = _squares(results, row, results.shape[1] - 2)
            out[2, start + row] = min(max(results[row, -2], least_log_noise), most_log_noise)


@kernel
def _covariances(
    x: Floats, embedding: Floats, centres: Floats, lengths: Floats, curved: float, linear: float
) -> Floats:
    """Return k between each centre and each row, and then each row's own: (centres + 1, rows)."""
    points, inner = np.empty((2, x.shape[1], len(x))), np.empty((2, len(lengths), len(x)))
    out = np.empty((len(lengths) + 1, len(x)))
    for row in range(len(x)):
        for j in range(x.shape[1]):
            centre, width, gain = embedding[0, j], embedding[1, j], embedding[2, j]
            points[0, j, row] = gain * math.asinh((x[row, j] - centre) / width) * embedding[3, j]
            points[1, j, row] = x[row, j] * embedding[3, j]
    for term in range(2):
        product(centres[term], points[term], inner[term])
    for row in range(len(x)):
        length = plain_length = 0.0
        for j in range(x.shape[1]):
            length += points[0, j, row] * points[0, j, row]
            plain_length += points[1, j, row] * points[1, j, row]
        for i in range(len(lengths)):
            out[i, row] = linear * inner[1, i, row] + 1
            if curved != 0:
                r = math.sqrt(min(max(5 * (length + lengths[i] - 2 * inner[0, i, row]), 0.0), 1e4))
                out[i, row] += curved * (r * (1 + r / 3) + 1) * math.exp(-r)
        out[-1, row] = curved + linear * plain_length + 1
    return out


@kernel
def predict_process(
    x: Floats,
    out: Floats,
    embedding: Floats,
    centres: Floats,
    lengths: Floats,
    curved: float,
    linear: float,
    log_noise: float,
    whitening: Floats,
    whitening_heights: Ints,
    last_layer: Floats,
    heights: Ints,
) -> None:
    """The formulas are in `predictors/kernel.py`. The one output is the location.

    `embedding` (4, inputs) holds the squash and the relevances, and `lengths` the squared lengths
    of the squashed centres. `whitening` takes the covariances to [0, features].
    """
    for start in range(0, len(x), _BLOCK):
        k = _covariances(x[start : start + _BLOCK], embedding, centres, lengths, curved, linear)
        features = _multiply(k.T[:, :-1], whitening, whitening_heights)
        first = features.shape[1] - len(k)
        for row in range(len(features)):
            missed = k[-1, row] - _squares(features, row, features.shape[1])
            out[1, start + row], features[row, first] = max(missed, 0.0), 1
        results = _multiply(features[:, first:], last_layer, heights)
        for row in range(len(results)):
            out[0, start + row], out[2, start + row] = results[row, -1], log_noise
            out[1, start + row] += _squares(results, row, results.shape[1] - 1)
