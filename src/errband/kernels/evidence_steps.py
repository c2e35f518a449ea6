"""Full-batch Adam steps on minus the log evidence, plus a penalty Σ γθ².

Each entry of the prior is kept positive as softplus(u) = log(1 + eᵘ), and Adam moves u.
"""

import math
from typing import NamedTuple

import numpy as np

from errband.core.arrays import Floats, Ints, Singles
from errband.kernels.adam import adam_step
from errband.kernels.compile import kernel
from errband.kernels.denormals import flush_denormals, restore_denormals
from errband.kernels.evidence import Scratch, evidence_gradient, held_out_likelihood

_LOWEST = -25.0  # a target with no noise would send u down without end


class Batch(NamedTuple):
    """Rows in panels, with the working memory for them."""

    panels: Singles
    rows: int
    scratch: Scratch


@kernel
def penalised_gradient(
    network: Singles, prior: Singles, sizes: Ints, training: Batch, penalties: Singles
) -> tuple[float, float]:
    """Write the gradients at row 0 of `network` and `prior` to row 1, as `evidence_gradient`."""
    parameters, gradient = network[0], network[1]
    for i in range(len(parameters)):
        gradient[i] = np.float32(2) * penalties[i] * parameters[i]
    logs, by_log = np.empty(prior.shape[1]), np.zeros(prior.shape[1])
    for j in range(len(logs)):
        logs[j] = math.log(np.logaddexp(0.0, prior[0, j]))
    panels, rows, scratch = training
    result = evidence_gradient(parameters, logs, sizes, panels, rows, scratch, gradient, by_log)
    for j in range(len(logs)):
        prior[1, j] = by_log[j] * math.exp(-logs[j] - np.logaddexp(0.0, -prior[0, j]))
    return result


@kernel
def evidence_steps(
    network: Singles,
    prior: Singles,
    sizes: Ints,
    training: Batch,
    held_out: Batch,
    jointly: bool,
    penalties: Singles,
    rate: float,
    prior_rates: Floats,
    done: int,
    scores: Floats,
) -> None:
    """Take `len(scores)` steps after the first `done`.

    The four rows of `network` and of `prior` are the values, their gradient and Adam's two moments.
    Each of `scores` is set before its step: to the Bayesian-noise log likelihood of `held_out` if
    that has rows, by row or `jointly`, and otherwise to the log evidence.
    """
    mode = flush_denormals()
    parameters, gradient, table = network[0], network[1], training.scratch.table
    for index in range(len(scores)):
        scores[index], precision = penalised_gradient(network, prior, sizes, training, penalties)
        if held_out.rows:
            df = 2 * np.logaddexp(0.0, prior[0, 2]) + training.rows
            scores[index] = held_out_likelihood(
                parameters, sizes, held_out.panels, held_out.scratch, table, precision, df, jointly
            )
        step = done + index + 1
        adam_step(parameters, gradient, network[2], network[3], step, rate, 0.999, 0.0)
        for j in range(len(prior_rates)):
            value, slope = prior[0][j : j + 1], prior[1][j : j + 1]
            first, second = prior[2][j : j + 1], prior[3][j : j + 1]
            adam_step(value, slope, first, second, step, prior_rates[j], 0.999, 0.0)
            if value[0] < _LOWEST:
                value[0] = _LOWEST
    restore_denormals(mode)
