"""Telling outcomes in another unit from a drift, when no cell names its unit."""

import numpy as np

from errband.core.arrays import Floats
from errband.core.errors import ErrbandError
from errband.distributions.predictive import Predictive

_FEWEST_ROWS, _MOST_ROWS = 5, 300
_MOST_INSIDE = 0.25
_MISFIT, _BY_CHANCE = 0.15, 1.0  # the largest gap from uniform chances is the first + the second/√n
_FACTORS = (
    *(10, 100, 1000, 10**4, 10**6, 10**9),
    *(24, 60, 1440, 3600),  # times
    *(2.20462, 28.3495, 453.592),  # pounds and ounces
    *(1.60934, 2.54, 3.28084, 10.7639, 12, 25.4),  # miles, feet and inches
    *(3.6, 4.184, 6.89476, 14.5038, 145.038),  # watt-hours, calories and psi
)
# An outcome would be factor × value + offset, for a value in the model's unit.
_CONVERSIONS = {
    **{f"{factor:,.10g} times the model's": (factor, 0.0) for factor in _FACTORS},
    **{f"1/{factor:,.10g} of the model's": (1 / factor, 0.0) for factor in _FACTORS},
    "°F for the model's °C": (1.8, 32.0),
    "°C for the model's °F": (1 / 1.8, -32 / 1.8),
    "kelvins for the model's °C": (1.0, 273.15),
    "°C for the model's kelvins": (1.0, -273.15),
}


def refuse_other_unit(dist: Predictive, y: Floats, label: str, least: float = 1) -> None:
    """Stop if the outcomes fit from first to last after a usual conversion, and not before it.

    Only conversions by a factor of `least` or more, either way, are tried.
    """
    if len(rows := np.flatnonzero(y != 0)) < _FEWEST_ROWS:  # zero is zero in most units
        return
    rows = rows[:: 1 + len(rows) // _MOST_ROWS]
    if dist[rows].covers(y[rows]).mean() > _MOST_INSIDE:
        return
    every = slice(None, None, 1 + len(y) // _MOST_ROWS)
    dist, y = dist[every], y[every]
    misfits = {
        name: _misfit(dist.pit((y - offset) / factor))
        for name, (factor, offset) in _CONVERSIONS.items()
        if max(factor, 1 / factor) >= least
    }
    best = min(misfits, key=misfits.__getitem__)
    if misfits[best] < min(_MISFIT + _BY_CHANCE / np.sqrt(len(y)), _misfit(dist.pit(y)) / 2):
        raise ErrbandError(
            f"The outcomes of {label!r} seem to be in another unit, {best}: as they are, few lie "
            "inside their intervals, and converted they fit. Convert them. If the change is real, "
            "fit the model afresh."
        )


def _misfit(pit: Floats) -> float:
    """Return Kolmogorov's distance from the uniform distribution."""
    middles = (np.arange(len(pit)) + 0.5) / len(pit)
    return float(np.abs(np.sort(pit) - middles).max() + 0.5 / len(pit))
