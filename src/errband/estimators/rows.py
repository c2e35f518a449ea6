"""A table's inputs together with their target, as a model is given them and as it keeps them."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from errband.core.arrays import Bools, Floats, Ints, check_shapes
from errband.distributions.target import Target
from errband.inference.observations import Observations
from errband.tables.table import Table

_CITED = 5


@dataclass(frozen=True)
class Order:
    """The column, no input, that gave the rows their order in time, and its latest value.

    A date is reckoned `offset` minutes ahead of UTC or, without one, as it is written.
    """

    column: str
    latest: float
    offset: float | None = None


@dataclass(frozen=True)
class Rows:
    """`target` gives the name and the unit of the observations.

    `groups` holds a digest of each row's label, and `digests` those of the identifiers. `withheld`
    names the columns that have been blanked, with the reason. `added` marks what `update` brought.
    To calibrate forwards, `time_name` is the input that holds the time, or else `times` ranks them.
    In rows for an update, `times` holds the values of the old rows' `order` column.
    `qualifier_names` holds the columns that gave `sample_weight`, `y_sd` or `censoring`.
    Among several targets, rows that have one number in `runs` were measured together.
    The input `around` holds another model's predictions.
    """

    table: Table
    observed: Observations
    target: Target
    groups: Ints | None = None
    group_name: str | None = None
    withheld: dict[str, str] = field(default_factory=dict)
    digests: dict[str, Ints] = field(default_factory=dict)
    added: Bools | None = None
    time_name: str | None = None
    times: Floats | None = None
    order: Order | None = None
    qualifier_names: dict[str, str] = field(default_factory=dict)
    runs: Ints | None = None
    around: str | None = None

    def __post_init__(self) -> None:
        parts = (self.y, self.groups, self.added, self.times, self.runs, *self.digests.values())
        for part in parts:
            if part is not None:
                check_shapes(rows=(part, (len(self.table),)))

    @property
    def y(self) -> Floats:
        """The target's values."""
        return self.observed.values

    @property
    def timed(self) -> bool:
        """Whether the rows have a time."""
        return self.time_name is not None or self.times is not None

    @property
    def time_values(self) -> Floats | None:
        """The rows' times or their ranks, if they have any."""
        return self.table.column(self.time_name).numbers if self.time_name else self.times

    def with_y(self, y: Floats) -> Self:
        """Return the rows with other values of the target."""
        return replace(self, observed=replace(self.observed, values=y))

    def scaled(self, factor: float) -> Self:
        """Return the rows with the target in another unit."""
        return replace(self, observed=self.observed.scaled(factor))

    def take(self, rows: Ints) -> Self:
        """Select rows by position."""
        return replace(
            self,
            table=self.table.take(rows),
            observed=self.observed.take(rows),
            groups=None if self.groups is None else self.groups[rows],
            digests={name: part[rows] for name, part in self.digests.items()},
            added=None if self.added is None else self.added[rows],
            times=None if self.times is None else self.times[rows],
            runs=None if self.runs is None else self.runs[rows],
        )

    def group_codes(self) -> Ints | None:
        """Number the groups from 0."""
        return None if self.groups is None else np.unique(self.groups, return_inverse=True)[1]

    def cite(self, rows: Ints | Bools) -> str:
        """Name the first few of some rows, with their targets."""
        positions = np.arange(len(self.y))[rows]
        origin, rest = self.table.origin, len(positions) - _CITED
        signs = np.array(["", ">", "<"])[self.observed.side.astype(int)]
        cited = positions[:_CITED].tolist()
        named = (f"row {origin.row(at)} ({signs[at]}{self.y[at]:g})" for at in cited)
        return ", ".join(named) + (f" and {rest:,} more" if rest > 0 else "")
