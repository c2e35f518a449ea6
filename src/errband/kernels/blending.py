"""From the members' predictions to the terms of the blend, a row at a time.

The formulas are in the default model's `blend.py`, `tilt.py` and `blended_model.py`. A prediction's
three parts are the location, its variance and the log of the noise's scale.
"""

import math

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.kernels.compile import inlined, kernel


@inlined
def _median(values: Floats, count: int) -> float:
    """Sort the first few values in place. NumPy's median takes seconds to compile."""
    for i in range(1, count):
        for j in range(i, 0, -1):
            if values[j] < values[j - 1]:
                values[j], values[j - 1] = values[j - 1], values[j]
    return (values[(count - 1) // 2] + values[count // 2]) / 2


@kernel
def pool_members(members: Floats, starts: Ints, by_median: bool, out: Floats) -> None:
    """Average `members` (members, 3, rows), where each expert's run from one start to the next.

    `out` (4, experts, rows) gets the three parts, and the variance of the members' locations.
    """
    locations = np.empty(len(members))
    for expert in range(len(starts) - 1):
        first, count = starts[expert], starts[expert + 1] - starts[expert]
        for row in range(members.shape[2]):
            for part in range(3):
                total = 0.0
                for i in range(count):
                    total += members[first + i, part, row]
                out[part, expert, row] = total / count
            squares = 0.0
            for i in range(count):
                locations[i] = members[first + i, 0, row]
                squares += (locations[i] - out[0, expert, row]) ** 2
            out[3, expert, row] = squares / count
            if by_median:
                out[0, expert, row] = _median(locations, count)


@kernel
def blend_experts(
    experts: Floats,
    terms: Floats,
    own: Floats,
    table: Floats,
    disagreement: float,
    level: float,
    exponent: float,
    least_noise: float,
    lowest: float,
    centre: float,
    highest: float,
) -> None:
    """Blend `experts` (3, experts, rows), by the `table` of `Blend._constants`.

    `terms` (4, rows) gets the location, the noise, the model term and the detail. `own`
    (2, experts, rows) gets the shares and the loadings.
    """
    weights, counted, shaping = table[0], table[1], table[2]
    usual, novelty, local = table[3], table[4], table[5]
    for row in range(experts.shape[2]):
        location = log_scale = model = detail = 0.0
        for e in range(len(weights)):
            location += weights[e] * experts[0, e, row]
            log_scale += shaping[e] * experts[2, e, row]
        for e in range(len(weights)):
            variance = experts[1, e, row]
            novel = novelty[e] * max(variance - usual[e], 0.0)
            own[0, e, row] = counted[e] + novel / max(variance, 1e-300)
            own[1, e, row] = math.sqrt(disagreement * weights[e]) * (experts[0, e, row] - location)
            model += counted[e] * variance + novel + own[1, e, row] ** 2
            if local[e]:
                detail += weights[e] * min(variance / math.exp(2 * experts[2, e, row]), 1.0)
        noise = level * math.exp(2 * exponent * (min(max(log_scale, lowest), highest) - centre))
        terms[0, row], terms[1, row] = location, noise + least_noise
        terms[2, row], terms[3, row] = model, detail


@kernel
def tilt_noise(
    x: Floats, terms: Floats, columns: Ints, ends: Floats, slopes: Floats, offset: float
) -> None:
    """Correct the noise among `terms` (3, rows): the location, the noise and the model term.

    A column past those of `x` is the location, and the next is the log of the squared scale.
    """
    for row in range(len(x)):
        total = offset
        for at in range(len(columns)):
            if columns[at] < x.shape[1]:
                value = x[row, columns[at]]
            elif columns[at] == x.shape[1]:
                value = terms[0, row]
            else:
                value = math.log(terms[1, row] + terms[2, row])
            share = (value - ends[0, at]) / (ends[1, at] - ends[0, at])
            total += slopes[at] * (2 * min(max(share, 0.0), 1.0) - 1)
        terms[1, row] *= math.exp(total)


@kernel
def fill_doubts(
    spread: Floats,
    noise: Floats,
    model: Floats,
    detail: Floats,
    usual_share: float,
    factor: float,
    out: Floats,
) -> None:
    """Write to `out` (3, rows) the gap term's S and M, and the variance that the spread adds."""
    for row in range(len(spread)):
        out[0, row], out[1, row] = spread[row], model[row] + detail[row] * noise[row]
        out[2, row] = factor * max(spread[row] - usual_share * (noise[row] + model[row]), 0.0)
