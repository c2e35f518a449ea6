"""What every method is given to learn from."""

from dataclasses import dataclass

import numpy as np

from errband.core.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class TrainingData:
    """Standardised rows, `x` (rows, d) and `y` (rows,), and the seed for all that is random.

    `continuous` (d,) is False for indicators and codes of levels. `sources` (d,) numbers the user's
    column behind each input. `groups` (rows,) numbers the groups from 0. `bounds` are in y's units.
    `familiar` (2, d) holds each input's ends without its outliers, and is infinite if it has none.
    """

    x: Floats
    y: Floats
    seed: int
    continuous: Bools
    sources: Ints
    familiar: Floats
    groups: Ints | None = None
    bounds: tuple[float, float] = (-np.inf, np.inf)
