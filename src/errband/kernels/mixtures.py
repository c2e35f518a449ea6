"""Quantiles and clipped moments of Student-t mixtures, a row at a time.

`mixture` is (3, rows, components): the locations, scales and weights. `tails` is (3, components):
the degrees of freedom, the log of the density at 0, and how far out an integral need go.
"""

import math
from typing import Any

import numpy as np

from errband.core.arrays import Bools, Floats
from errband.kernels.compile import inlined, kernel

LARGE_DF = 60.0  # from here Hill's series is good to 1e-10
LARGEST = 1e100  # on the latent scale, so that squares stay finite under any warp
_ATOM_SCALE = 1e-9
_NEWTON_STEPS, _MOST_STEPS = 12, 200


@kernel
def are_sound(parts: Floats) -> bool:
    """Check the locations and two variances that lead `parts`, as a `Predictive` does."""
    for row in range(parts.shape[1]):
        for k in range(parts.shape[2]):
            variance = parts[1, row, k] + parts[2, row, k]
            if not (abs(parts[0, row, k]) < LARGEST and 0 < variance < LARGEST**2):
                return False
    return True


@inlined
def _beta_fraction(a: float, b: float, x: float) -> float:
    """The continued fraction in the incomplete beta function (DLMF 8.17.22), from the top down."""
    top_before, top, bottom_before, bottom, value = 0.0, 1.0, 1.0, 1.0, 1.0
    for m in range(_MOST_STEPS):
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        even = (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))
        top_before, bottom_before = top + odd * top_before, bottom + odd * bottom_before
        top, bottom = top_before + even * top, bottom_before + even * bottom
        value, before = top / bottom, value
        if abs(value - before) <= 1e-14 * value:
            break
    return value


@kernel
def student_at(t: float, df: float, log_peak: float) -> tuple[float, float]:
    """Return the cdf and the density. A large `df` uses Hill's (1970) map to a Normal deviate."""
    log_x, x = -math.log1p(t * t / df), df / (df + t * t)
    power = math.exp(log_peak + df / 2 * log_x)
    rest = 1 / (1 + df / (t * t))  # 1 - x, without cancellation
    if df >= LARGE_DF:
        a = df - 0.5
        b, y = 48 * a * a, min(-a * log_x, 1e6)
        correction = (((0.4 * y + 3.3) * y + 24) * y + 85.5) / (0.8 * y * y + 100 + b)
        tail = math.erfc(math.sqrt(y / 2) * (1 + (y + 3 - correction) / b)) / 2
    elif x < (df + 2) / (df + 5):
        tail = power * math.sqrt(rest / df) * _beta_fraction(df / 2, 0.5, x)
    else:
        tail = 0.5 - power * math.sqrt(rest * df) * _beta_fraction(0.5, df / 2, rest)
    return (tail if t < 0 else 1 - tail), power * math.sqrt(x)


@kernel
def _mixture_at(t: float, sign: float, mixture: Floats, row: int, tails: Floats) -> Any:
    """Return the cdf and the density of `sign` times a row's variable."""
    cdf = density = 0.0
    for k in range(mixture.shape[2]):
        location, scale, weight = mixture[0, row, k], mixture[1, row, k], mixture[2, row, k]
        own_cdf, own_density = student_at((t - sign * location) / scale, tails[0, k], tails[1, k])
        cdf += weight * own_cdf
        density += weight * own_density / scale
    return cdf, density


@inlined
def _bracket(chance: Any, own: Any, sign: Any, mixture: Any, row: Any, tails: Any) -> Any:
    """Return a first guess at a quantile, and the components' lowest and highest, round it."""
    guess, low, high = 0.0, np.inf, -np.inf
    for k in range(mixture.shape[2]):
        each = sign * mixture[0, row, k] + mixture[1, row, k] * own[k % len(own)]
        guess, low, high = guess + mixture[2, row, k] * each, min(low, each), max(high, each)
    if mixture[1, row, -1] < _ATOM_SCALE:  # Newton's method cannot cross an atom
        place, reach = sign * mixture[0, row, -1], 100 * mixture[1, row, -1]
        if chance > _mixture_at(place + reach, sign, mixture, row, tails)[0]:
            low = max(low, place + reach)
        elif chance < _mixture_at(place - reach, sign, mixture, row, tails)[0]:
            high = min(high, place - reach)
        else:
            low = high = place
    return min(max(guess, low), high), low, high


@kernel
def fill_quantiles(
    mixture: Floats, tails: Floats, upper: Bools, chances: Floats, own: Floats, out: Floats
) -> None:
    """Write to `out` (levels, rows) the values that leave `chances` in the `upper` or lower tail.

    Those two are (levels, rows or 1). `own` adds an axis, of components or 1, and holds the
    standard Student-t's lower quantiles. Newton's method falls back on bisection, and each value is
    found in a lower tail, where the cdf has all its digits.
    """
    for level in range(len(out)):
        for row in range(out.shape[1]):
            at = row % chances.shape[1]
            chance, sign = chances[level, at], -1.0 if upper[level, at] else 1.0
            t, low, high = _bracket(chance, own[level, at], sign, mixture, row, tails)
            for attempt in range(_MOST_STEPS if high > low else 0):
                cdf, density = _mixture_at(t, sign, mixture, row, tails)
                low, high = t if cdf < chance else low, t if cdf > chance else high
                close = abs(cdf - chance) <= 1e-6 * chance  # one more step squares this error
                step = t - (cdf - chance) / density
                if not (low <= step <= high and attempt < _NEWTON_STEPS):
                    step = t if close else (low + high) / 2
                t, before = step, t
                if close or t == before:
                    break
            out[level, row] = sign * t


@inlined
def _fill_nodes(start: Any, stop: Any, tails: Any, k: Any, rule: Any, nodes: Any) -> None:
    """Write the places and the masses of a standard Student-t clipped to `start` and `stop`."""
    df, log_peak, reach, count = tails[0, k], tails[1, k], tails[2, k], rule.shape[1]
    first, last = min(max(start, -reach), reach), min(max(stop, -reach), reach)
    nodes[0, count], nodes[1, count] = first, student_at(start, df, log_peak)[0]
    nodes[0, count + 1], nodes[1, count + 1] = last, student_at(-stop, df, log_peak)[0]
    origin, total = math.asinh(first), nodes[1, count] + nodes[1, count + 1]
    half = (math.asinh(last) - origin) / 2
    for i in range(count):
        growth = math.exp(origin + half * (rule[0, i] + 1))
        z = (growth - 1 / growth) / 2
        density = math.exp(log_peak - (df + 1) / 2 * math.log1p(z * z / df))
        nodes[0, i], nodes[1, i] = z, half * rule[1, i] * (growth + 1 / growth) / 2 * density
        total += nodes[1, i]
    for i in range(count + 2):
        nodes[1, i] /= total


@kernel
def fill_clipped_moments(
    mixture: Floats,
    tails: Floats,
    rule: Floats,
    least: float,
    most: float,
    bend: float,
    low: float,
    high: float,
    out: Floats,
) -> None:
    """Write to `out` (2, rows) the mean and the variance of h(clip(t, least, most)).

    h is the shape of a `Warp` of this `bend`, `low` and `high`. `rule` holds Gauss-Legendre's nodes
    and weights, which are laid along arsinh t.
    """
    components, count = mixture.shape[2], rule.shape[1] + 2
    nodes, terms = np.empty((2, count)), np.empty((2, components * count))
    made_for = (np.nan, np.nan, np.nan)  # without bounds, one set of nodes serves every row
    for row in range(out.shape[1]):
        mean = variance = 0.0
        for k in range(components):
            location, scale, weight = mixture[0, row, k], mixture[1, row, k], mixture[2, row, k]
            start, stop = (least - location) / scale, (most - location) / scale
            if start != made_for[0] or stop != made_for[1] or tails[0, k] != made_for[2]:
                _fill_nodes(start, stop, tails, k, rule, nodes)
                made_for = (start, stop, tails[0, k])
            for i in range(count):
                value = min(max(location + scale * nodes[0, i], least), most)
                if bend != 0:
                    inside = min(max(value, low), high)
                    growth = math.expm1(bend * inside)
                    value = growth / bend + (growth + 1) * (value - inside)
                terms[0, k * count + i], terms[1, k * count + i] = value, weight * nodes[1, i]
                mean += weight * nodes[1, i] * value
        for i in range(components * count):
            variance += terms[1, i] * (terms[0, i] - mean) ** 2
        out[0, row], out[1, row] = mean, variance
