"""From the terms of the blend to the components of a distribution, a row at a time.

The formulas are in `modes.py` and `calibration.py` of the default model. `terms` (4, rows) holds
the location, the noise, the model term and the detail. `modes` (3, modes, rows) holds the centres,
the noise terms and the weights.
"""

import math

import numpy as np

from errband.core.arrays import Floats
from errband.kernels.compile import inlined, kernel


@inlined
def _across(value: float, low: float, high: float) -> float:
    """Map a range to ±1."""
    return 2 * min(max((value - low) / (high - low + 1e-9), 0.0), 1.0) - 1


@inlined
def _mean_centre(modes: Floats, row: int) -> float:
    total = 0.0
    for k in range(modes.shape[1]):
        total += modes[2, k, row] * modes[0, k, row]
    return total


@inlined
def _normalise(modes: Floats, row: int) -> None:
    total = 0.0
    for k in range(modes.shape[1]):
        total += modes[2, k, row]
    for k in range(modes.shape[1]):
        modes[2, k, row] /= total


@kernel
def polynomials(location: Floats, noise: Floats, ranges: Floats) -> Floats:
    """Return Chebyshev's polynomials, which the optimiser finds easy: (8, rows)."""
    out = np.empty((8, len(location)))
    for row in range(len(location)):
        a = _across(location[row], ranges[0, 0], ranges[0, 1])
        b = _across(math.log(noise[row]) / 2, ranges[1, 0], ranges[1, 1])
        square = 2 * a * a - 1
        values = (1.0, a, b, square, a * b, 2 * b * b - 1, 2 * a * square - a, square * b)
        for term in range(len(values)):
            out[term, row] = values[term]
    return out


@kernel
def split_modes(
    location: Floats,
    noise: Floats,
    modes: Floats,
    coefficients: Floats,
    ranges: Floats,
    narrowest: float,
) -> None:
    """Write the `modes`. The `coefficients` (3, modes, 8) give δ, h and g."""
    terms = polynomials(location, noise, ranges)
    for row in range(len(location)):
        for part in range(3):
            for k in range(modes.shape[1]):
                total = 0.0
                for term in range(len(terms)):
                    total += coefficients[part, k, term] * terms[term, row]
                modes[part, k, row] = total
        peak = modes[2, 0, row]
        for k in range(modes.shape[1]):
            peak = max(peak, modes[2, k, row])
        for k in range(modes.shape[1]):
            modes[0, k, row] = location[row] + math.sqrt(noise[row]) * modes[0, k, row]
            modes[1, k, row] = noise[row] * (narrowest + math.exp(min(modes[1, k, row], 20.0))) ** 2
            modes[2, k, row] = math.exp(modes[2, k, row] - peak)
        _normalise(modes, row)


@kernel
def shift_modes(noise: Floats, shift: float, stiffness: float, modes: Floats) -> None:
    """Move the mean by `shift` noise scales, in place.

    Moving a narrow mode would take it off its rows, so the weights of far modes lean instead.
    """
    for row in range(len(noise)):
        scale, mean, spread = math.sqrt(noise[row]), _mean_centre(modes, row), stiffness
        for k in range(modes.shape[1]):
            spread += modes[2, k, row] * ((modes[0, k, row] - mean) / scale) ** 2
        for k in range(modes.shape[1]):
            lean = shift * (modes[0, k, row] - mean) / scale / spread
            modes[2, k, row] *= math.exp(min(max(lean, -3.0), 3.0))
            modes[0, k, row] += shift * scale * stiffness / spread
        _normalise(modes, row)


@inlined
def _tamed(model: float, location: float, low: float, high: float) -> float:
    """Let the model variance grow only as its log, once an interval takes in every target."""
    ample = ((high - low) / 2 + max(low - location, location - high, 0.0)) ** 2
    return ample * (1 + math.log(model / ample)) if model > ample else model


@kernel
def fill_components(
    terms: Floats,
    modes: Floats,
    out: Floats,
    widening: float,
    narrowing: float,
    floor: float,
    bend: float,
    steady_from: float,
    steady_to: float,
    low: float,
    high: float,
) -> None:
    """Write to `out` (4, rows, modes) the locations, both variances and the weights."""
    for row in range(terms.shape[1]):
        move = -bend * (min(max(terms[2, row], steady_from), steady_to) - steady_from) / 2
        move = max(move, floor - _mean_centre(modes, row))
        model, precision = _tamed(terms[2, row], terms[0, row], low, high), 0.0
        for k in range(modes.shape[1]):
            precision += modes[2, k, row] / (modes[1, k, row] + model)
        for k in range(modes.shape[1]):
            noise, detail = modes[1, k, row], terms[3, row] * modes[1, k, row]
            factor = widening * (1 - narrowing * min(1 / (precision * (noise + model)), 1.0))
            out[0, row, k], out[3, row, k] = modes[0, k, row] + move, modes[2, k, row]
            out[1, row, k], out[2, row, k] = factor * (noise - detail), factor * (model + detail)
