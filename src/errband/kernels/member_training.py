"""Training steps for one network of the default model.

The network sees ramps of the inputs, times a learnt scale each, and gives a location m and a log
scale s. With z = (y - m) e^-s, a row's loss is

    e^s [ s + (ν + 1)/2 log(1 + z²/ν) ]        ν = 8

where the leading weight is held constant in the gradient, so that noisy rows are not given up on.
A target at a bound scores the mass beyond it, taken from the logistic curve nearest that Student-t.
A row that is ρ times as noisy as others has z = (y - m) e^-s/ρ, and its `sharpness` is 1/ρ.
"""

from typing import Any

import numpy as np

from errband.core.arrays import Floats, Ints, Singles
from errband.kernels.adam import adam_step
from errband.kernels.compile import kernel
from errband.kernels.network import (
    IDENTITY,
    SIGNALS,
    VALUES,
    backward,
    block,
    forward,
    layer_matrix,
)
from errband.kernels.ramps import fill_ramps
from errband.kernels.vector_math import exp32, f32, prefer_wide_vectors

DF = 8.0
LOGISTIC_SCALE = 0.634
LOWEST_LOG_SCALE, HIGHEST_LOG_SCALE = -9.0, 4.0
_BETA2 = 0.99
_LEAST_SCALE, _MOST_SCALE = np.exp([LOWEST_LOG_SCALE, HIGHEST_LOG_SCALE], dtype=np.float32)
_FIRST: Any = np.int64(0)  # a plain 0 would compile each callee a second time


@kernel
def fold_scales(parameters: Singles, sizes: Ints, out: Singles) -> None:
    """Write the plain network that equals this one, whose input scales end `parameters`."""
    prefer_wide_vectors()
    for i in range(len(out)):
        out[i] = parameters[i]
    scales, first = parameters[len(out) :], layer_matrix(out, sizes, _FIRST)
    for j in range(len(scales)):
        for unit in range(sizes[1]):
            first[j, unit] *= scales[j]


@kernel
def batch_gradient(
    state: Singles,
    sizes: Ints,
    activation: int,
    y: Singles,
    side: Singles,
    sharpness: Singles,
    rows: Ints,
    work: Singles,
) -> None:
    """Put the gradient of the mean loss of `rows`, whose inputs are in `work`, in state[1].

    state[0] holds the parameters, state[1] must be zero, and state[2] is scratch. `side` is -1 for
    a target at the lower bound, 1 at the upper, and otherwise 0.
    """
    prefer_wide_vectors()
    count, last, length = len(rows), len(sizes) - 1, state.shape[1] - sizes[0]
    parameters, gradient, folded = state[0], state[1], state[2][:length]
    fold_scales(parameters, sizes, folded)
    forward(folded, sizes, activation, IDENTITY, work, count)

    outputs = block(work, VALUES, sizes, last, count)
    signals = block(work, SIGNALS, sizes, last, count)
    for i in range(count):
        log_scale = outputs[i, 1]
        scale = exp32(log_scale)
        scale = _LEAST_SCALE if scale < _LEAST_SCALE else scale
        scale = _MOST_SCALE if scale > _MOST_SCALE else scale
        z, edge = sharpness[rows[i]] * (y[rows[i]] - outputs[i, 0]) / scale, side[rows[i]]
        if edge == 0:
            pull = f32(DF + 1) * z / (f32(DF) + z * z)
            widen = pull * z - f32(1)
        else:
            pull = edge / (f32(LOGISTIC_SCALE) * (f32(1) + exp32(-edge * z / f32(LOGISTIC_SCALE))))
            widen = f32(DF) if pull * z > DF else pull * z
        if log_scale < LOWEST_LOG_SCALE or log_scale > HIGHEST_LOG_SCALE:
            widen = f32(1) if log_scale < 0 else f32(-1)
        pull *= sharpness[rows[i]]
        signals[i, 0], signals[i, 1] = -pull / f32(count), -scale * widen / f32(count)
    backward(folded, sizes, work, count, gradient)

    # The chain rule through the folding, which spares a pass back to the inputs.
    first, slopes = layer_matrix(parameters, sizes, _FIRST), layer_matrix(gradient, sizes, _FIRST)
    for j in range(sizes[0]):
        total, scale = f32(0), parameters[length + j]
        for unit in range(sizes[1]):
            total += first[j, unit] * slopes[j, unit]
            slopes[j, unit] *= scale
        gradient[length + j] = total


@kernel
def train_steps(
    state: Singles,
    sizes: Ints,
    activation: int,
    x: Singles,
    y: Singles,
    side: Singles,
    sharpness: Singles,
    columns: Ints,
    ramps: Singles,
    batches: Ints,
    rates: Floats,
    done: int,
    decay: float,
    work: Singles,
) -> None:
    """Take an AdamW step for each row of `batches`, after `done` earlier ones.

    `state` has the three rows that `batch_gradient` takes, and then Adam's two moments.
    """
    inputs = block(work, VALUES, sizes, _FIRST, batches.shape[1])
    parameters, gradient, first, second = state[0], state[1], state[3], state[4]
    for step in range(len(batches)):
        fill_ramps(x, batches[step], columns, ramps, inputs)
        batch_gradient(state, sizes, activation, y, side, sharpness, batches[step], work)
        adam_step(parameters, gradient, first, second, done + step + 1, rates[step], _BETA2, decay)
