"""Joint draws at rows with a value that training never showed: a new level, or a blank.

    f = mean + (the draw's departure at the row's placeholder) + √(extra variance) × z

z is one standard Normal for each new value, shared by all the rows that hold it. So a result for
one reaction with a new ligand is seen to tell about the others with that ligand.
"""

from dataclasses import replace

import numpy as np

from errband.core.arrays import Bools, Floats, Ints
from errband.distributions.predictive import Predictive
from errband.distributions.warp import Warp


def widen_draws(
    draws: Floats,
    plain: Predictive,
    widened: Predictive,
    keys: Ints,
    unknown: Bools,
    rng: np.random.Generator,
) -> Floats:
    """Turn latent `draws` (size, rows) of the prediction `plain` into draws of `widened`.

    `keys` tells the values apart and `unknown` marks the new ones. Both are (rows, columns).
    """
    plain, widened = (replace(d, warp=Warp(), bounds=(-np.inf, np.inf)) for d in (plain, widened))
    shared = np.zeros_like(draws)
    for column in np.flatnonzero(unknown.any(axis=0)):
        rows = unknown[:, column]
        values, which = np.unique(keys[rows, column], return_inverse=True)
        shared[:, rows] += rng.standard_normal((len(draws), len(values)))[:, which]
    extra = np.maximum(widened.model_std() ** 2 - plain.model_std() ** 2, 0)
    return draws - plain.mean() + widened.mean() + shared * np.sqrt(extra / unknown.sum(axis=1))
