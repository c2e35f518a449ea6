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
_LEVEL, _DF, _FEWEST_ROWS = 0.9, 8.0, 20
_RECENT, _FAR = 50, 20.0  # rows, and sds of the first rows
_LEAST_SHIFT, _CHANCE_SHIFT = 0.5, 5.0  # sds of the earlier targets, and standard errors


@dataclass(frozen=True)
class StreamRecord:
    """`sizes` is a histogram of the errors, in which the last quarter of the rows counts most.

    `mean` and `square` are averages over all the targets, and `recent` is over the latest.
    """

    rows: int = 0
    sizes: Floats = field(default_factory=lambda: np.zeros(len(_EDGES) - 1))
    mean: float = 0.0
    square: float = 0.0
    recent: float = 0.0

    def __post_init__(self) -> None:
        check_shapes(sizes=(self.sizes, (len(_EDGES) - 1,)))

    def with_errors(self, found: Moments, y: Floats) -> Self:
        """Add rows, with what was predicted for them."""
        logs = np.log(np.abs(y - found.mean) + 1e-300) - np.log(found.noise + found.model) / 2
        rows, y = self.rows + len(y), np.clip(y, -_FAR, _FAR)
        kept = np.exp(-_FORGETTING * len(y) / min(rows, _LONGEST_MEMORY))
        return replace(
            self,
            rows=rows,
            sizes=kept * self.sizes + np.histogram(logs.clip(*_EDGES[[0, -1]]), _EDGES)[0],
            mean=(self.rows * self.mean + y.sum()) / rows,
            square=float(self.rows * self.square + y @ y) / rows,
        )

    def arrived(self, y: Floats) -> Self:
        """Note the targets of one call."""
        share = min(len(y) / min(_RECENT, self.rows + len(y)), 1)
        return replace(
            self, recent=self.recent + share * (y.clip(-_FAR, _FAR).mean() - self.recent)
        )

    def has_moved(self, count: int) -> bool:
        """Say whether the latest targets, `count` of them new, lie plainly off the earlier ones."""
        if self.rows < _FEWEST_ROWS:
            return False
        chance = _CHANCE_SHIFT * np.sqrt(1 / max(count, _RECENT) + 1 / self.rows)
        sd = np.sqrt(max(self.square - self.mean**2, 0))
        return bool(abs(self.recent - self.mean) > max(_LEAST_SHIFT, chance) * sd + 1e-9)

    def rescaling(self, noise_variance: float) -> Rescaling | None:
        """Return the widths at which 90% of the errors would have been inside, if there are any."""
        if self.rows < _FEWEST_ROWS:
            return None
        below = np.cumsum(np.r_[0, self.sizes])
        size = np.exp(np.interp(_LEVEL * below[-1], below, _EDGES))
        end = student.ppf(np.array([(1 + _LEVEL) / 2]), np.array([_DF])).item()
        factor, df = for_few_rows(self.rows, _DF)
        factor *= float(size / end) ** 2
        return Rescaling(factor * noise_variance, factor, df)
