"""What a model said of rows that it had not learnt, beside what was measured."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from errband.core.arrays import Bools, Floats
from errband.distributions.predictive import Predictive

LEVEL = 0.9


@dataclass(frozen=True)
class Predictions:
    """Held-out predictions. `pit` is the predicted chance of a value below the measured one."""

    measured: Floats
    mean: Floats
    median: Floats
    sd: Floats
    lower: Floats
    upper: Floats
    pit: Floats
    log_density: Floats
    crps: Floats

    @classmethod
    def of(cls, dist: Predictive, y: Floats, rng: np.random.Generator) -> Self:
        """Score one model's predictions."""
        summary = (dist.mean(), dist.ppf(0.5), dist.std(), *dist.interval(LEVEL))
        return cls(y, *summary, dist.pit(y, rng), dist.logpdf(y), dist.crps(y))

    @property
    def inside(self) -> Bools:
        """Which rows lie inside their intervals, with any mass at a bound shared out."""
        return np.abs(self.pit - 0.5) <= LEVEL / 2

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Put the predictions of several refits end to end."""
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))
