"""The last layer's log evidence over all the rows, and its gradient for the features and the prior.

`prior` holds the logs of (α_W, α_b, σ²) for known noise, or of (α_W, α_b, a₀, b₀) for Bayesian
noise. Both forms share one solve, with the ridge λ = σ²/α for the first and 1/α for the second:

    S = (ΦᵀΦ + diag λ)⁻¹      w = SΦᵀy      r = y − Φw      misfit = rᵀr + Σ λw²
    occam = −log|S| − Σ log λ               precision = 1/σ²  or  a/b

    known noise       −½ (N log 2πσ² + occam + misfit/σ²)
    Bayesian noise    −½ (N log 2π + occam) + a₀ log b₀ − a log b + lnΓ(a) − lnΓ(a₀)

    ∂/∂Φ = precision · r wᵀ − ΦS            ∂/∂log λⱼ = ½ (1 − λⱼ (Sⱼⱼ + precision · wⱼ²))

The network runs in single precision, but the sums of products and the solve are in double: there
the misfit keeps six digits even when it is a billionth of yᵀy.
"""

import math
from typing import NamedTuple

import numpy as np

from errband.core.arrays import Floats, Ints, Singles
from errband.kernels.compile import kernel
from errband.kernels.panels import backward, forward, live_rows
from errband.kernels.tiles import add_lower_inner, add_product, aligned_zeros, product
from errband.kernels.vector_math import prefer_wide_vectors

_PIVOTS = 8
_JITTER = 1e-14  # of each diagonal entry: the size of its rounding error


class Scratch(NamedTuple):
    """Working memory. After a step, `table` holds [[−S, w], [wᵀ, misfit]]."""

    table: Floats
    pivots: Floats
    doubles: Floats
    slopes: Singles
    signals: Singles


def make_scratch(sizes: Ints, columns: int) -> Scratch:
    """Allocate for a network of these `sizes`, and panels of this many columns."""
    side = int(sizes[-1]) + 2
    padded = -(-side // 8) * 8
    return Scratch(
        table=aligned_zeros((side, padded), np.float64),
        pivots=aligned_zeros((2, _PIVOTS, padded), np.float64),
        doubles=aligned_zeros((side, columns), np.float64),
        slopes=np.zeros((side, side), np.float32),
        signals=aligned_zeros((2, int(sizes[1:].max()) + 2, columns)),
    )


@kernel
def evidence_gradient(
    parameters: Singles,
    prior: Floats,
    sizes: Ints,
    panels: Singles,
    rows: int,
    scratch: Scratch,
    gradient: Singles,
    prior_gradient: Floats,
) -> tuple[float, float]:
    """Return the log evidence and the precision, and add the gradients of minus the evidence."""
    table, width = scratch.table, sizes[-1]
    table.fill(0.0)
    for index in range(len(panels)):
        _add_gram(forward(parameters, sizes, panels[index]), scratch.doubles, table)

    known = len(prior) == 3
    log_unit = prior[2] if known else 0.0
    log_ridges = (log_unit - prior[0], log_unit - prior[1])
    ridges = (math.exp(log_ridges[0]), math.exp(log_ridges[1]))
    occam = _sweep(table, scratch.pivots, ridges) - width * log_ridges[0] - log_ridges[1]
    misfit = abs(table[width + 1, width + 1])

    value = -0.5 * (rows * (math.log(2 * math.pi) + log_unit) + occam)
    if known:
        precision = math.exp(-log_unit)
        value -= 0.5 * precision * misfit
        prior_gradient[2] += 0.5 * (rows - precision * misfit)
    else:
        a0, b0 = math.exp(prior[2]), math.exp(prior[3])
        a, b = a0 + rows / 2, b0 + misfit / 2
        precision = a / b
        value += a0 * math.log(b0) - a * math.log(b) + math.lgamma(a) - math.lgamma(a0)
        prior_gradient[2] -= a0 * (math.log(b0 / b) + _digamma(a) - _digamma(a0))
        prior_gradient[3] -= a0 - precision * b0
    for j in range(width + 1):
        group = 0 if j < width else 1
        slope = 0.5 * (1 - ridges[group] * (precision * table[j, width + 1] ** 2 - table[j, j]))
        prior_gradient[group] += slope
        if known:
            prior_gradient[2] -= slope

    # r = [Φ 1 y] (−w, 1), so the whole of −∂/∂Φ is one matrix times [Φ 1 y].
    slopes, weights = scratch.slopes, table[width + 1]
    for j in range(width):
        pull = precision * weights[j]
        for k in range(width + 1):
            slopes[j, k] = pull * weights[k] - table[j, k]
        slopes[j, width + 1] = -pull
    for index in range(len(panels) - 1, -1, -1):  # the last panel is still in the cache
        backward(parameters, sizes, panels[index], slopes[:width], scratch.signals, gradient)
    return value, precision


@kernel
def _add_gram(bottom: Singles, doubles: Floats, table: Floats) -> None:
    prefer_wide_vectors()
    height, columns = bottom.shape
    live = live_rows(bottom, height - 2)
    for unit in live:
        for column in range(columns):
            doubles[unit, column] = bottom[unit, column]
    add_lower_inner((doubles, live), (doubles, live), table)


@kernel
def _sweep(table: Floats, pivots: Floats, ridges: tuple[float, float]) -> float:
    """Gauss-Jordan on all but the last row of the lower triangle of [Φ 1 y]ᵀ[Φ 1 y], plus ridge.

    Returns −log|S|, and leaves the whole table as `Scratch` describes it.
    """
    side = len(table)
    for j in range(side - 1):
        table[j, j] += _JITTER * table[j, j] + ridges[0 if j < side - 2 else 1]
        for k in range(j + 1, side):
            table[j, k] = table[k, j]
    log_determinant, left, right = 0.0, pivots[0], pivots[1]
    for j in range(side - 1):
        # Each pivot adds left ⊗ right to the table. Several are saved up for one matrix product.
        slot = j % _PIVOTS
        row = right[slot]
        for k in range(len(row)):
            row[k] = table[j, k]
        for earlier in range(slot):
            factor = left[earlier, j]
            for k in range(len(row)):
                row[k] += factor * right[earlier, k]
            left[earlier, j] = right[earlier, j] = 0.0
        for k in range(side):
            table[j, k] = table[k, j] = 0.0
        log_determinant += math.log(row[j])
        factor, row[j] = -1 / row[j], -1.0
        for k in range(len(row)):
            left[slot, k] = factor * row[k]
        if slot == _PIVOTS - 1 or j == side - 2:
            add_product(left[: slot + 1].T, right, table)
    return log_determinant


@kernel
def _digamma(x: float) -> float:
    """ψ(x) = ψ(x + 1) − 1/x, until x is large enough for the asymptotic series."""
    total = 0.0
    while x < 10:
        total, x = total - 1 / x, x + 1
    q = 1 / (x * x)
    return total + math.log(x) - 0.5 / x - q * (1 / 12 - q * (1 / 120 - q / 252))


@kernel
def held_out_likelihood(
    parameters: Singles,
    sizes: Ints,
    panels: Singles,
    scratch: Scratch,
    table: Floats,
    precision: float,
    df: float,
    jointly: bool,
) -> float:
    """The mean Student-t log likelihood of `panels`, given the `table` of the training rows.

    `jointly` gives that of one Student-t over all the rows, with a diagonal scale.
    """
    matrix, width = scratch.slopes, sizes[-1]
    for j in range(width + 2):
        for k in range(width + 1):
            matrix[j, k] = -table[j, k]
        matrix[j, width + 1] = 1 if j > width else 0
    solved, log_variances, misfit, rows = scratch.signals[0], 0.0, 0.0, 0
    for index in range(len(panels)):
        bottom = forward(parameters, sizes, panels[index])
        live = live_rows(bottom, width)
        product(matrix, (bottom, live), (solved, live))  # Sφ, and under it the residual
        spreads = scratch.doubles[0]
        for column in range(bottom.shape[1]):
            spreads[column] = 0.0
        for unit in live[:-1]:
            for column in range(bottom.shape[1]):
                spreads[column] += bottom[unit, column] * solved[unit, column]
        for column in range(bottom.shape[1]):
            if bottom[width, column] > 0:
                variance = (1 + abs(spreads[column])) / precision
                square = solved[width + 1, column] ** 2 / (df * variance)
                misfit += square if jointly else math.log1p(square)
                log_variances += math.log(variance)
                rows += 1
    size, surprise = (rows, math.log1p(misfit)) if jointly else (1, misfit / rows)
    of_each = math.lgamma((df + size) / 2) - math.lgamma(df / 2) - (df + size) / 2 * surprise
    return of_each / size - 0.5 * (math.log(df * math.pi) + log_variances / rows)
