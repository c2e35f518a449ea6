"""Adam steps on small batches, for a network with one output and one learnt noise variance.

    loss = mean over the batch of ½ (log σ² + (y − f(x))²/σ²)  +  Σ γθ² / N

With dropout, every input and hidden unit of every row is first multiplied by its own 0 or 1.
"""

import math

import numpy as np

from errband.core.arrays import Ints, Singles
from errband.kernels.adam import adam_step
from errband.kernels.compile import kernel
from errband.kernels.network import (
    IDENTITY,
    RELU,
    SIGNALS,
    SLOPES,
    VALUES,
    backward,
    block,
    forward_layer,
)
from errband.kernels.vector_math import f32, prefer_wide_vectors

LOWEST_LOG_NOISE = -25.0  # a target with no noise would send it off without end


@kernel
def point_gradient(
    network: Singles,
    noise: Singles,
    sizes: Ints,
    x: Singles,
    y: Singles,
    batch: Ints,
    penalties: Singles,
    keep: Singles,
    work: Singles,
) -> None:
    """Write the gradients of the loss on the rows `batch` to row 1 of `network` and of `noise`.

    Row 0 of each holds the values: the parameters, and log σ². `keep` is empty, or holds the
    dropout masks of one level after another, each of shape (rows, units).
    """
    prefer_wide_vectors()
    parameters, gradient = network[0], network[1]
    rows, last = len(batch), len(sizes) - 1
    inputs = block(work, VALUES, sizes, np.int64(0), rows)  # type: ignore[arg-type]
    for row in range(rows):
        for column in range(x.shape[1]):
            inputs[row, column] = x[batch[row], column]
    start = 0
    for layer in range(last):
        if len(keep):
            level = slice(start, start + rows * sizes[layer])
            values, slopes, mask = work[VALUES][level], work[SLOPES][level], keep[level]
            for i in range(len(mask)):
                values[i] *= mask[i]
                slopes[i] *= mask[i]
            start = level.stop
        forward_layer(parameters, sizes, layer, RELU if layer < last - 1 else IDENTITY, work, rows)

    outputs = block(work, VALUES, sizes, last, rows)
    signals = block(work, SIGNALS, sizes, last, rows)
    precision, squares = math.exp(-noise[0, 0]), 0.0
    for row in range(rows):
        error = outputs[row, 0] - y[batch[row]]
        signals[row, 0] = precision * error / rows
        squares += error * error
    noise[1, 0] = 0.5 * (1 - precision * squares / rows)
    share = f32(2 / len(y))
    for i in range(len(parameters)):
        gradient[i] = share * penalties[i] * parameters[i]
    backward(parameters, sizes, work, rows, gradient)


@kernel
def point_steps(
    network: Singles,
    noise: Singles,
    sizes: Ints,
    x: Singles,
    y: Singles,
    order: Ints,
    edges: Ints,
    penalties: Singles,
    masks: Singles,
    offsets: Ints,
    work: Singles,
    rates: tuple[float, float],
    done: int,
) -> None:
    """Step through the batches `order[edges[i] : edges[i + 1]]`, after `done` earlier steps.

    Rows 2 and 3 of `network` and `noise` are Adam's moments. Batch i reads `masks[offsets[i] :]`.
    """
    for i in range(len(edges) - 1):
        batch, step = order[edges[i] : edges[i + 1]], done + i + 1
        point_gradient(network, noise, sizes, x, y, batch, penalties, masks[offsets[i] :], work)
        adam_step(network[0], network[1], network[2], network[3], step, rates[0], 0.999, 0.0)
        adam_step(noise[0], noise[1], noise[2], noise[3], step, rates[1], 0.999, 0.0)
        if noise[0, 0] < LOWEST_LOG_NOISE:
            noise[0, 0] = np.float32(LOWEST_LOG_NOISE)
