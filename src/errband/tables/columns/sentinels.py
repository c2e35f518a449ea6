"""Numbers that stand for a missing value, such as -999."""

from typing import NamedTuple

import numpy as np

from errband.core.arrays import Floats

_NINES = [10.0**digits - less for digits in range(2, 10) for less in (1, 0.1)]
_PLAIN_CODES = {*(-nines for nines in _NINES), *_NINES[2:], -99.99, -999.25, -999.99, -9998}
_PLAIN_CODES |= {-888, -8888, -32768, 32767, 65535}
_CODES = _PLAIN_CODES | {-1, -9, -200, 99, 99.9}  # which are also ordinary measurements


class Sentinel(NamedTuple):
    """A code, and whether a measurement could hardly have given it."""

    code: float
    sure: bool


@np.errstate(over="ignore")
def find_sentinel(values: Floats) -> Sentinel | None:
    """Find a round code at one end of the values, cut off from the rest by a wide gap."""
    ends = (np.fmin.reduce(values), np.fmax.reduce(values)) if len(values) else ()
    for code in map(float, ends):
        if code not in _CODES:
            continue
        rest = values[~np.isnan(values) & (values != code)]
        # A logger may have two codes, such as -999 and -9999.
        others = np.unique(rest[~np.isin(rest, list(_PLAIN_CODES))])
        if len(others) < 3:
            continue
        gap, span = np.abs(others - code).min(), np.ptp(others)
        wrong_sign = code < 0 <= others[0] and (code < -1 or len(others) >= 10)
        if wrong_sign and code == -1:  # only if no step between other values is as plain as this
            common = np.sum(values == code) > 3 * len(rest) / len(others)
            wrong_sign = gap > 5 * np.median(np.diff(others)) or common
        if wrong_sign or (code != -1 and gap > span):
            return Sentinel(code, code in _PLAIN_CODES and (wrong_sign or gap > 3 * span))
    return None
