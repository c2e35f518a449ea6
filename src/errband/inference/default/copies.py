"""Telling copied rows, as from a bad join, from replicates that agree by chance.

Two measurements with noise σ, rounded to a step, agree with a chance of about step/(2σ√π). σ comes
from the replicates that differ. A table has copies if far more rows agree than that allows.
"""

import numpy as np
from scipy.special import pdtrc

from errband.core.arrays import Floats, Ints
from errband.core.replicates import number_settings, occurrence

_UNLIKELY = 1e-3
_FEWEST_DIFFERING = 3


def without_copies(x: Floats, y: Floats, rng: np.random.Generator) -> Ints:
    """Return the rows that count as evidence."""
    everything = np.arange(len(y))
    values, value = np.unique(y, return_inverse=True)
    if len(values) == len(y):
        return everything
    setting = number_settings(x, rng)
    # A result is one value at one setting.
    _, first, result, counts = np.unique(
        setting * len(values) + value, return_index=True, return_inverse=True, return_counts=True
    )
    if len(first) == len(y):
        return everything
    sizes, distinct = np.bincount(setting), np.bincount(setting[first])
    settings_with = np.bincount(value[first])[value[first]]  # each result's value
    step = np.diff(values).min()

    if distinct.max() == 1:
        chance = np.maximum((settings_with - 1) / len(first), _chance(step, y.std()))
        copied = _too_many(counts - 1, chance * (counts - 1.0), 1)
        return np.sort(first) if copied else everything

    residuals = y - (np.bincount(setting, y) / sizes)[setting]
    noise_sd = np.sqrt(residuals @ residuals / (sizes - 1).sum())
    # A value that several settings gave, such as a yield of 0, may be likelier than rounding says.
    own = settings_with == 1
    chances = (sizes - 1)[setting[first]] * min(_chance(step, noise_sd), 1)
    if _too_many(counts[own] - 1, chances[own], 2):
        kept = np.where(own, 1, np.maximum(np.round(counts / counts[own].mean()), 1))
    elif (distinct > 1).sum() >= _FEWEST_DIFFERING:
        kept = counts // np.gcd.reduce(counts)
    else:
        return everything
    return np.flatnonzero(occurrence(result) < kept[result])


def _chance(step: float, sd: float) -> float:
    return step / (2 * sd * np.sqrt(np.pi))


def _too_many(repeats: Ints, expected: Floats, times: float) -> bool:
    """Where the noise may vary between settings, `times` allows for that."""
    found, mean = repeats.sum(), expected.sum()
    return bool(found > times * mean and pdtrc(found - 1, mean) < _UNLIKELY)
