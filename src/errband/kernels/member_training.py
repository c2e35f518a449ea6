"""Training steps for one network of the default model.

The network sees ramps of the inputs, times a learnt scale each, and gives a location m and a log
scale s. With z = (y - m) e^-s, a row's loss is

    e^s [ s + (ν + 1)/2 log(1 + z²/ν) ]        ν = 8

where the leading weight is held constant in the gradient, so that noisy rows are not given up on.
A target at a bound scores the mass beyond it, taken from the logistic curve nearest that Student-t.
"""

from typing import Any

import numpy as np

from errband.core.arrays import Floats, Ints, Singles
from errband.kernels.adam import adam_step
from errband.kernels.compile import kernel
from errband.kernels.network import (
    IDENTITY,
    SIGNALS,
    SLOPES,
    VALUES,
    add_gradient,
    backpropagate,
    block,
    forward,
)
from errband.kernels.vector_math import exp32, f32, prefer_wide_vectors

DF = 8.0
LOGISTIC_SCALE = 0.634
LOWEST_LOG_SCALE, HIGHEST_LOG_SCALE = -9.0, 4.0
_BETA2 = 0.99
_INPUTS: Any = np.int64(0)  # the level; a plain 0 would compile each callee a second time


@kernel
def fill_ramps(x: Singles, rows: Ints, columns: Ints, ramps: Singles, out: Singles) -> None:
    """out[i, j] = clip(x[rows[i], columns[j]], start, stop) × slope + offset, the rows of `ramps`."""
    prefer_wide_vectors()
    start, stop, slope, offset = ramps[0], ramps[1], ramps[2], ramps[3]
    for i in range(len(rows)):
        row, values = x[rows[i]], out[i]
        for j in range(len(columns)):
            values[j] = row[np.uint64(columns[j])]  # unsigned, to skip Python's negative indexing
        for j in range(len(columns)):
            value = start[j] if values[j] < start[j] else values[j]
            values[j] = (stop[j] if value > stop[j] else value) * slope[j] + offset[j]


@kernel
def add_batch_gradient(
    parameters: Singles,
    sizes: Ints,
    activation: int,
    x: Singles,
    y: Singles,
    side: Singles,
    columns: Ints,
    ramps: Singles,
    rows: Ints,
    work: Singles,
    gradient: Singles,
) -> None:
    """Add the gradient of the mean loss of `rows`. The input scales end `parameters`.

    `side` is -1 for a target at the lower bound, 1 at the upper, and otherwise 0.
    """
    prefer_wide_vectors()
    count, width, last = len(rows), sizes[0], len(sizes) - 1
    scales, scale_gradient = parameters[-width:], gradient[-width:]
    inputs = block(work, VALUES, sizes, _INPUTS, count)
    unscaled = block(work, SLOPES, sizes, _INPUTS, count)
    fill_ramps(x, rows, columns, ramps, unscaled)
    for i in range(count):
        for j in range(width):
            inputs[i, j] = unscaled[i, j] * scales[j]
    forward(parameters, sizes, activation, IDENTITY, work, count)

    outputs = block(work, VALUES, sizes, last, count)
    signals = block(work, SIGNALS, sizes, last, count)
    for i in range(count):
        log_scale = outputs[i, 1]
        scale = exp32(min(max(log_scale, f32(LOWEST_LOG_SCALE)), f32(HIGHEST_LOG_SCALE)))
        z, edge = (y[rows[i]] - outputs[i, 0]) / scale, side[rows[i]]
        if edge == 0:
            pull = f32(DF + 1) * z / (f32(DF) + z * z)
            widen = pull * z - f32(1)
        else:
            pull = edge / (f32(LOGISTIC_SCALE) * (f32(1) + exp32(-edge * z / f32(LOGISTIC_SCALE))))
            widen = min(pull * z, f32(DF))
        if log_scale < LOWEST_LOG_SCALE or log_scale > HIGHEST_LOG_SCALE:
            widen = -np.sign(log_scale)
        signals[i, 0], signals[i, 1] = -pull / f32(count), -scale * widen / f32(count)

    backpropagate(parameters, sizes, work, count, _INPUTS)
    add_gradient(sizes, work, count, gradient)
    signals = block(work, SIGNALS, sizes, _INPUTS, count)
    for i in range(count):
        for j in range(width):
            scale_gradient[j] += signals[i, j] * unscaled[i, j]


@kernel
def train_steps(
    state: Singles,
    sizes: Ints,
    activation: int,
    x: Singles,
    y: Singles,
    side: Singles,
    columns: Ints,
    ramps: Singles,
    batches: Ints,
    rates: Floats,
    done: int,
    decay: float,
    work: Singles,
) -> None:
    """Take an AdamW step for each row of `batches`, after `done` earlier ones.

    The rows of `state` are the parameters, a zero gradient, and Adam's two moments.
    """
    parameters, gradient, first, second = state[0], state[1], state[2], state[3]
    for step in range(len(batches)):
        add_batch_gradient(
            parameters, sizes, activation, x, y, side, columns, ramps, batches[step], work, gradient
        )
        adam_step(parameters, gradient, first, second, done + step + 1, rates[step], _BETA2, decay)
