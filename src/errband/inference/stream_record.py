"""What a stream's model remembers of how well it predicted each row before learning it."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from errband.core.arrays import Floats, check_shapes
from errband.distributions import student
from errband.inference.likelihood import for_few_rows
from errband.inference.rescaling import Moments, Rescaling

_EDGES = np.linspace(-10, 6, 161)  # of the log of an error's size, in the model's own sds
_FORGETTING, _LONGEST_MEMORY = 4, 8000
# If most errors are alike and a few are huge, the 90% point alone is a knife's edge.
_LEVELS, _SAY = np.array([0.9, 0.98]), np.array([1, 0.6])
_DF, _FEWEST_ROWS = 8.0, 20
_RECENT, _FAR = 50, 4.0  # rows, and sds of the first rows
_LEAST_SHIFT, _CHANCE_SHIFT = 0.5, 5.0  # sds of the earlier targets, and standard errors


@dataclass(frozen=True)
class StreamRecord:
    """`sizes` is a histogram of the errors, in which the last quarter of the rows counts most.

    `mean` and `square` are averages over all the rows, and `recent` is over the latest. Each has
    an entry for the targets, and one for their distances from the first rows' mean.
    """

    rows: int = 0
    sizes: Floats = field(default_factory=lambda: np.zeros(len(_EDGES) - 1))
    mean: Floats = field(default_factory=lambda: np.zeros(2))
    square: Floats = field(default_factory=lambda: np.zeros(2))
    recent: Floats = field(default_factory=lambda: np.zeros(2))

    def __post_init__(self) -> None:
        averages = {name: (getattr(self, name), (2,)) for name in ("mean", "square", "recent")}
        check_shapes(sizes=(self.sizes, (len(_EDGES) - 1,)), **averages)

    def with_errors(self, found: Moments, y: Floats) -> Self:
        """Add rows, with what was predicted for them."""
        logs = np.log(np.abs(y - found.mean) + 1e-300) - np.log(found.noise + found.model) / 2
        rows, watched = self.rows + len(y), _watched(y)
        kept = np.exp(-_FORGETTING * len(y) / min(rows, _LONGEST_MEMORY))
        return replace(
            self,
            rows=rows,
            sizes=kept * self.sizes + np.histogram(logs.clip(*_EDGES[[0, -1]]), _EDGES)[0],
            mean=(self.rows * self.mean + watched.sum(axis=1)) / rows,
            square=(self.rows * self.square + (watched**2).sum(axis=1)) / rows,
        )

    def arrived(self, y: Floats) -> Self:
        """Note the targets of one call."""
        share = min(len(y) / min(_RECENT, self.rows + len(y)), 1)
        return replace(self, recent=self.recent + share * (_watched(y).mean(axis=1) - self.recent))

    def has_moved(self, count: int) -> bool:
        """Say whether the latest targets, `count` of them new, lie plainly off the earlier ones."""
        if self.rows < _FEWEST_ROWS:
            return False
        chance = _CHANCE_SHIFT * np.sqrt(1 / max(count, _RECENT) + 1 / self.rows)
        sd = np.sqrt(np.maximum(self.square - self.mean**2, 0))
        return bool((np.abs(self.recent - self.mean) > max(_LEAST_SHIFT, chance) * sd + 1e-9).any())

    def rescaling(self, noise_variance: float) -> Rescaling | None:
        """Return the widths at which 90% of the errors would have been inside, if there are any."""
        if self.rows < _FEWEST_ROWS:
            return None
        below = np.cumsum(np.r_[0, self.sizes])
        sizes = np.exp(np.interp(_LEVELS * below[-1], below, _EDGES))
        ends = student.ppf((1 + _LEVELS) / 2, np.array([_DF]))
        factor, df = for_few_rows(self.rows, _DF)
        factor *= float(np.max(_SAY * sizes / ends)) ** 2
        return Rescaling(factor * noise_variance, factor, df)


def _watched(y: Floats) -> Floats:
    return np.clip([y, np.abs(y)], -_FAR, _FAR)
