"""Moment propagation: the mean and variance of each unit under independent Gaussian weights.

With weight means M and variances V, and n inputs of mean m and variance v beside a bias input of 1,

    mean = M m / √(n + 1)        variance = [M² v + V (m² + v)] / (n + 1)

and a ReLU's output takes the moments of a rectified Gaussian. The weights are laid out as in
`pairs`, and `units` is (depth, FIELDS, width + 1 and padding).
"""

import numpy as np

from errband.core.arrays import Floats, Singles
from errband.kernels.compile import inlined, kernel
from errband.kernels.denormals import flush_denormals, restore_denormals
from errband.kernels.lanes import (
    LANES,
    Lanes,
    load,
    power_of_two,
    rint,
    spread,
    sqrt,
    store,
    total,
    where,
)
from errband.kernels.pairs import LINE, layer_start

FIELDS = 8
# A unit's moments, before the ReLU and then after it. SQUARE is mean² + variance.
MEAN, VARIANCE, SQUARE = 0, 1, 2
# For the backward pass: cdf(t), mean · cdf(-t) and pdf(t) / sd, where t = mean / sd on the way in.
ACTIVE, SPILL, DENSITY = 3, 4, 5
# The gradients of log Z with respect to MEAN and VARIANCE.
D_MEAN, D_VARIANCE = 6, 7

_LEAST_VARIANCE = 1e-20
_FAR = 12.0  # a Gaussian's tail beyond this many standard deviations, 2e-33, is taken as empty


@inlined
def _gaussian_tail(z: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Return pdf(z), and the expectations of 1, (e - z) and (e - z)² over e > z, for z >= 0.

    Each is the one before times a term of the continued fraction c(k) = (k + 1) / (z + c(k + 1)),
    with c(-1) = 1 / (z + c(0)). Only c(1) is approximated, by a minimax rational good to 5e-7, so
    one division serves all three and nothing cancels, however far out z lies.
    """
    near = z < _FAR
    z = where(near, z, _FAR)
    exponent = z * z * -0.72134752044
    whole = rint(exponent)
    f = exponent - whole
    f2 = f * f
    two_to_f = (1.00000007 + 0.693146949 * f) + f2 * (
        (0.24022121 + 0.0555074285 * f) + f2 * (0.00967549814 + 0.00132670091 * f)
    )
    pdf = where(near, two_to_f * (power_of_two(whole) * 0.39894228040), 0.0)
    second = 1.2533136 + z * (0.535184878 + z * (0.1229685 + z * 0.012896619))
    first = 1.0 + z * (0.769456092 + z * (0.290902727 + z * (0.0612699317 + z * 0.0064532653)))
    zeroth = z * first + second
    share = pdf / (z * zeroth + first)
    return pdf, share * zeroth, share * first, share * second


@kernel
def rectify(units: Singles, layer: int, width: int) -> None:
    """Take a layer's moments through the ReLU, in place, and append the bias unit."""
    for j in range(0, width, LANES):
        mean_in = load(units, (layer, MEAN, j))
        variance_in = load(units, (layer, VARIANCE, j)) + _LEAST_VARIANCE
        sd = sqrt(variance_in)
        per_sd = 1.0 / sd
        pdf, tail, excess, excess_square = _gaussian_tail(abs(mean_in) * per_sd)
        # relu(a) = a + relu(-a), so a unit that is mostly on is also described by the small tail.
        on = mean_in > 0.0
        mean = where(on, mean_in, 0.0) + sd * excess
        kept = where(on, 1.0 - 2.0 * tail, 0.0) + (excess_square - excess * excess)
        variance = variance_in * kept
        store(units, (layer, MEAN, j), mean)
        store(units, (layer, VARIANCE, j), variance)
        store(units, (layer, SQUARE, j), mean * mean + variance)
        store(units, (layer, ACTIVE, j), where(on, 1.0 - tail, tail))
        store(units, (layer, SPILL, j), mean * where(on, tail, 1.0 - tail))
        store(units, (layer, DENSITY, j), pdf * per_sd)
    units[layer, MEAN, width] = units[layer, SQUARE, width] = 1
    units[layer, VARIANCE, width] = 0


@inlined
def store_sums(units: Singles, layer: int, j: int, mean: Lanes, variance: Lanes, n: int) -> None:
    """Store a block's sums over `n` inputs, the bias included, as its moments before the ReLU."""
    store(units, (layer, MEAN, j), mean * (1 / np.sqrt(n)))
    store(units, (layer, VARIANCE, j), variance * (1 / n))


@inlined
def enter_row(weights: Singles, x: Singles, row: int, units: Singles, width: int) -> None:
    """Run the first layer, whose inputs have no variance, up to its ReLU."""
    at = 0
    for j in range(0, width, LANES):
        mean, variance = spread(0), spread(0)
        for i in range(x.shape[1]):
            mean += load(weights, at) * x[row, i]
            variance += load(weights, at + LANES) * (x[row, i] * x[row, i])
            at += LINE
        store_sums(units, 0, j, mean, variance, x.shape[1])


@inlined
def finish_row(weights: Singles, inputs: int, units: Singles, width: int) -> tuple[float, float]:
    """Run the rest of the network, and return the output's mean and variance."""
    at = layer_start(1, inputs, width)
    for below in range(len(units)):
        rectify(units, below, width)
        if below == len(units) - 1:
            break
        for j in range(0, width, LANES):
            mean, from_inputs, from_weights = spread(0), spread(0), spread(0)
            for i in range(width + 1):
                m = load(weights, at)
                mean += m * units[below, MEAN, i]
                from_inputs += m * m * units[below, VARIANCE, i]
                from_weights += load(weights, at + LANES) * units[below, SQUARE, i]
                at += LINE
            store_sums(units, below + 1, j, mean, from_inputs + from_weights, width + 1)
    top = len(units) - 1
    mean, variance = spread(0), spread(0)
    for j in range(0, width + 1, LANES):
        m, v = load(weights, at + 2 * j), load(weights, at + 2 * j + LANES)
        mean += m * load(units, (top, MEAN, j))
        variance += m * m * load(units, (top, VARIANCE, j)) + v * load(units, (top, SQUARE, j))
    return total(mean) / np.sqrt(width + 1), float(total(variance)) / (width + 1)


@kernel
def predict_rows(weights: Singles, x: Singles, units: Singles, width: int, out: Floats) -> None:
    """Fill `out`, (2, rows), with output means and variances. The last column of `x` is ones."""
    mode = flush_denormals()
    for row in range(len(x)):
        enter_row(weights, x, row, units, width)
        out[0, row], out[1, row] = finish_row(weights, x.shape[1] - 1, units, width)
    restore_denormals(mode)
