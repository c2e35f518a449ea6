"""The Gamma posteriors of probabilistic backpropagation: of the noise and the prior precision.

For a factor Normal(r | 0, v + 1/γ) with γ ~ Gamma(a, b), let Z(s) = Normal(r | 0, v + s), and
Z₀, Z₁, Z₂ its values at s = b/(a - 1), b/a and b/(a + 1). Matching two moments of γ gives

    a ← a / k        b ← b Z₀ / (k Z₁)        k = 1 + (a + 1)(Z₀Z₂/Z₁² - 1)

Z₀Z₂/Z₁² - 1 is of order 1/a², so it is formed from exact differences, never from the Z themselves.
"""

import math

from errband.core.arrays import Floats, Ints, Singles
from errband.kernels.compile import inlined, kernel
from errband.kernels.lanes import LANES

_SMALL = 2.0**-7  # below this, seven terms of either series reach double precision
# A weight that the rows have hardly touched still has its random first mean, which its cavity takes
# for evidence of a huge weight. The authors' limit is 1e6, and with more weights than rows the
# prior variance then runs away to millions.
_WIDEST_CAVITY = 10.0


@inlined
def _log1p(x: float) -> float:
    if abs(x) > _SMALL:
        return math.log1p(x)
    x2 = x * x
    return x + x2 * ((x / 3 - 1 / 2) + x2 * ((x / 5 - 1 / 4) + x2 * (x / 7 - 1 / 6)))


@inlined
def _expm1(x: float) -> float:
    if abs(x) > _SMALL:
        return math.expm1(x)
    x2 = x * x
    return x + x2 * ((1 / 2 + x / 6) + x2 * ((1 / 24 + x / 120) + x2 * (1 / 720 + x / 5040)))


@inlined
def match_gamma(a: float, b: float, square: float, v: float) -> tuple[float, float]:
    """Return the new shape and rate, given r² and v, or the old where the new make no sense."""
    s0, s1, s2 = b / (a - 1), b / a, b / (a + 1)
    p0, p1, p2 = 1 / (v + s0), 1 / (v + s1), 1 / (v + s2)
    rise1, rise2 = s0 / a * p1, s2 / a * p2
    log_ratio1 = 0.5 * (_log1p(rise1) - square * rise1 * p0)
    log_ratio2 = 0.5 * (_log1p(rise2) - square * rise2 * p1)
    shrink = 1 / (1 + (a + 1) * _expm1(log_ratio2 - log_ratio1))
    new_a, new_b = a * shrink, b * shrink * (1 + _expm1(-log_ratio1))
    # Exact inference adds at most r²/2 to the rate. The approximation multiplies it by about
    # exp(r²/2b), so that one early outlier could drown every later row in noise.
    if new_a > 1 and new_b > 0 and new_b * (a - 1) < (2 * b + square) * (new_a - 1):
        return new_a, new_b
    return a, b


@kernel
def refine_prior(weights: Singles, slots: Ints, sites: Floats, prior: Floats) -> None:
    """Sweep expectation propagation over the weights' prior factors, in place.

    `prior` is the shape and rate of λ. A row of `sites` is what one factor adds to its weight's
    precision, to that shape and to that rate. A factor's mean is always 0, so it is not kept.
    """
    for k in range(len(slots)):
        precision = 1 / float(weights[slots[k] + LANES])
        shift = weights[slots[k]] * precision
        cavity = precision - sites[k, 0]
        a, b = prior[0] - sites[k, 1], prior[1] - sites[k, 2]
        if cavity > 1 / _WIDEST_CAVITY and a > 1 and b > 0:
            prior[0], prior[1] = match_gamma(a, b, (shift / cavity) ** 2, 1 / cavity)
            sites[k, 0], sites[k, 1], sites[k, 2] = (a - 1) / b, prior[0] - a, prior[1] - b
            variance = 1 / (cavity + sites[k, 0])
            weights[slots[k]], weights[slots[k] + LANES] = shift * variance, variance
