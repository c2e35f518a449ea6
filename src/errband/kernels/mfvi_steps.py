"""Adam steps for mean-field variational inference, by the local reparameterisation trick.

Each weight is Normal(m, v). A layer with inputs h draws its units, and not its weights:

    z = mᵀh + ε √(vᵀh²)        ε ~ Normal(0, 1)
    loss = mean over rows and draws of ½ (log σ² + (y − f)²/σ²)  +  Σ ½ (v + m² − 1 − log v) / N

The values are one flat array: the means, laid out as in `network`, then the logs of the standard
deviations, then log σ². Each draw of each row is a column of a panel, as in `panels`.
"""

import math

import numpy as np

from errband.core.arrays import Ints, Singles
from errband.kernels.adam import adam_step
from errband.kernels.compile import kernel
from errband.kernels.denormals import flush_denormals, restore_denormals
from errband.kernels.network import layer_matrix
from errband.kernels.tiles import add_inner, product
from errband.kernels.vector_math import exp32, f32, prefer_wide_vectors

# The planes of the workspace. SLOPE is dz / d(variance of z). The last two are d loss / d(mean of
# z) and d loss / d(variance of z).
VALUE, SQUARE, SLOPE, MEAN_SIGNAL, VARIANCE_SIGNAL = range(5)
PLANES = 5


@kernel
def _flat(plane: Singles, start: int, units: int) -> Singles:
    return plane[start : start + units].reshape(units * plane.shape[1])


@kernel
def _repeat(source: Singles, batch: Ints, out: Singles) -> None:
    for row in range(len(batch)):
        out[row] = source[batch[row]]
    later = out[len(batch) :]
    for column in range(len(later)):
        later[column] = out[column]


@kernel
def _sample(
    means: Singles, variances: Singles, sizes: Ints, normals: Singles, work: Singles
) -> int:
    """Draw every level from the one below, and return the panel's row that holds the output."""
    prefer_wide_vectors()
    start = 0
    for layer in range(len(sizes) - 1):
        above, units = start + sizes[layer] + 1, sizes[layer + 1]
        product(layer_matrix(means, sizes, layer).T, work[VALUE, start:], work[VALUE, above:])
        product(layer_matrix(variances, sizes, layer).T, work[SQUARE, start:], work[SLOPE, above:])
        floor = f32(0) if layer < len(sizes) - 2 else f32(-np.inf)
        values, squares = _flat(work[VALUE], above, units), _flat(work[SQUARE], above, units)
        slopes = _flat(work[SLOPE], above, units)
        for i in range(len(values)):
            sd = np.sqrt(slopes[i])
            z = values[i] + sd * normals[i]
            z = floor if z < floor else z
            values[i], squares[i], slopes[i] = z, z * z, f32(0.5) * normals[i] / sd
        normals = normals[len(values) :]
        start = above
    return start


@kernel
def _backward(
    means: Singles, variances: Singles, sizes: Ints, work: Singles, start: int, gradient: Singles
) -> None:
    """From the output's signals, add d loss / d (means, variances) to `gradient`."""
    prefer_wide_vectors()
    for layer in range(len(sizes) - 2, -1, -1):
        below = start - sizes[layer] - 1
        by_mean, by_variance = work[MEAN_SIGNAL, start:], work[VARIANCE_SIGNAL, start:]
        add_inner(work[VALUE, below:], by_mean, layer_matrix(gradient, sizes, layer))
        of_variances = layer_matrix(gradient[len(means) :], sizes, layer)
        add_inner(work[SQUARE, below:], by_variance, of_variances)
        if layer == 0:
            return
        units, rows = sizes[layer], slice(below, start - 1)
        product(layer_matrix(means, sizes, layer), by_mean, work[MEAN_SIGNAL, rows])
        product(layer_matrix(variances, sizes, layer), by_variance, work[VARIANCE_SIGNAL, rows])
        values, slopes = _flat(work[VALUE], below, units), _flat(work[SLOPE], below, units)
        direct = _flat(work[MEAN_SIGNAL], below, units)
        indirect = _flat(work[VARIANCE_SIGNAL], below, units)
        for i in range(len(values)):
            signal = direct[i] + f32(2) * values[i] * indirect[i]
            signal = signal if values[i] > 0 else f32(0)
            direct[i], indirect[i] = signal, signal * slopes[i]
        start = below


@kernel
def mfvi_gradient(
    state: Singles,
    sizes: Ints,
    x: Singles,
    y: Singles,
    batch: Ints,
    normals: Singles,
    work: Singles,
) -> None:
    """Add the gradient of the loss at the values `state[0]` to `state[1]`, which must be zero.

    `work` is (PLANES, height, columns), with its rows of ones in place. Column c is a draw for row
    `batch[c % len(batch)]`, and the columns left over by an uneven share count for nothing.
    `normals` holds ε for each unit and column in turn.
    """
    prefer_wide_vectors()
    values, gradient, count = state[0], state[1], state.shape[1] // 2
    means, log_sds, variances = values[:count], values[count:-1], np.empty(count, np.float32)
    for i in range(count):
        variances[i] = exp32(f32(2) * log_sds[i])
    rows, targets = len(batch), np.zeros(work.shape[2], np.float32)
    used = len(targets) // rows * rows
    for unit in range(sizes[0]):
        inputs, squares = work[VALUE, unit], work[SQUARE, unit]
        _repeat(x[:, unit], batch, inputs[:used])
        for column in range(used):
            squares[column] = inputs[column] * inputs[column]
    _repeat(y, batch, targets[:used])

    output = _sample(means, variances, sizes, normals, work)
    precision, total = math.exp(-values[-1]), 0.0
    for column in range(len(targets)):
        error = work[VALUE, output, column] - targets[column] if column < used else 0.0
        signal = precision * error / used
        work[MEAN_SIGNAL, output, column] = signal
        work[VARIANCE_SIGNAL, output, column] = signal * work[SLOPE, output, column]
        total += error * signal
    gradient[-1] = 0.5 * (1 - total)
    _backward(means, variances, sizes, work, output, gradient)

    share, by_sd = f32(1 / len(y)), gradient[count:]
    for i in range(count):
        gradient[i] += share * means[i]
        by_sd[i] = f32(2) * variances[i] * by_sd[i] + share * (variances[i] - f32(1))


@kernel
def mfvi_steps(
    state: Singles,
    sizes: Ints,
    x: Singles,
    y: Singles,
    order: Ints,
    edges: Ints,
    normals: Singles,
    offsets: Ints,
    work: Singles,
    rate: float,
    done: int,
) -> None:
    """Step through the batches `order[edges[i] : edges[i + 1]]`, after `done` earlier steps.

    Rows 2 and 3 of `state` are Adam's moments. Batch i reads `normals[offsets[i] :]`.
    """
    mode = flush_denormals()
    for i in range(len(edges) - 1):
        batch = order[edges[i] : edges[i + 1]]
        mfvi_gradient(state, sizes, x, y, batch, normals[offsets[i] :], work)
        adam_step(state[0], state[1], state[2], state[3], done + i + 1, rate, 0.999, 0.0)
    restore_denormals(mode)
