"""Full-batch Adam steps on minus the log evidence, plus a penalty Σ γθ²."""

import math
from typing import NamedTuple

import numpy as np

from errband.core.arrays import Floats, Ints, Singles
from errband.kernels.adam import adam_step
from errband.kernels.compile import kernel
from errband.kernels.denormals import flush_denormals, restore_denormals
from errband.kernels.evidence import Scratch, evidence_gradient, held_out_likelihood

_LOG_LIMIT = 25.0  # a target with no noise would send the prior's logs off without end


class Batch(NamedTuple):
    """Rows in panels, with the working memory for them."""

    panels: Singles
    rows: int
    scratch: Scratch


@kernel
def evidence_steps(
    network: Singles,
    prior: Singles,
    sizes: Ints,
    training: Batch,
    held_out: Batch,
    penalties: Singles,
    rate: float,
    prior_rates: Floats,
    done: int,
    scores: Floats,
) -> None:
    """Take `len(scores)` steps after the first `done`.

    The four rows of `network` and of `prior` are the values, their gradient and Adam's two moments.
    Each of `scores` is set before its step: to the Bayesian-noise log likelihood of `held_out` if
    that has rows, and otherwise to the log evidence.
    """
    mode = flush_denormals()
    parameters, gradient = network[0], network[1]
    panels, rows, scratch = training
    for index in range(len(scores)):
        for i in range(len(parameters)):
            gradient[i] = np.float32(2) * penalties[i] * parameters[i]
        scores[index], precision = evidence_gradient(
            parameters, prior[0], sizes, panels, rows, scratch, gradient, prior[1]
        )
        if held_out.rows:
            df = 2 * math.exp(prior[0, 2]) + rows
            scores[index] = held_out_likelihood(
                parameters, sizes, held_out.panels, held_out.scratch, scratch.table, precision, df
            )
        step = done + index + 1
        adam_step(parameters, gradient, network[2], network[3], step, rate, 0.999, 0.0)
        for j in range(len(prior_rates)):
            value, slope = prior[0][j : j + 1], prior[1][j : j + 1]
            first, second = prior[2][j : j + 1], prior[3][j : j + 1]
            adam_step(value, slope, first, second, step, prior_rates[j], 0.999, 0.0)
            if abs(value[0]) > _LOG_LIMIT:
                value[0] = math.copysign(_LOG_LIMIT, value[0])
    restore_denormals(mode)
