"""When a model was fitted and last changed, and from which files."""

import os
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import PureWindowsPath
from typing import Self

import numpy as np

from errband.core.arrays import Floats
from errband.core.errors import ErrbandError
from errband.estimators.rows import Rows
from errband.tables.findings import Origin

_MARKED_ROWS = 64
_TOLERANCE = 1e-12  # of the outcomes' size, for a round trip through text


@dataclass(frozen=True)
class Event:
    """`time` is in UTC. `source` is a file's name, or None for a frame or an array."""

    time: str
    source: str | None

    @classmethod
    def now(cls, rows: Rows) -> Self:
        """Record that these rows are being used."""
        source = rows.table.origin.source
        return cls(f"{_now():%Y-%m-%d %H:%M}", None if source == Origin().source else bare(source))


@dataclass(frozen=True)
class Bookmark:
    """A weighted sum of the last `rows` outcomes of a recalibration, to find its place in a log."""

    rows: int
    checksum: float

    def __post_init__(self) -> None:
        if not 1 <= self.rows <= _MARKED_ROWS:
            raise ErrbandError(f"A bookmark is of 1 to {_MARKED_ROWS} rows.")

    @classmethod
    def of(cls, y: Floats) -> Self:
        """Mark the end of these outcomes."""
        last = y[-_MARKED_ROWS:]
        return cls(len(last), float(last @ _coefficients(len(last))))

    def find(self, y: Floats) -> slice:
        """Return where those outcomes first stand among these, which may be nowhere."""
        if len(y) < self.rows:
            return slice(0)
        coefficients = _coefficients(self.rows)
        sums, sizes = np.correlate(y, coefficients), np.correlate(np.abs(y), np.abs(coefficients))
        starts = np.flatnonzero(np.abs(sums - self.checksum) < _TOLERANCE * sizes).tolist()
        return slice(starts[0], starts[0] + self.rows) if starts else slice(0)


@dataclass(frozen=True)
class History:
    """The first fit, the latest update, and the recalibration if it is still in force."""

    fitted: Event | None = None
    updated: Event | None = None
    recalibrated: Event | None = None
    bookmark: Bookmark | None = None

    def with_update(self, rows: Rows) -> Self:
        """Record an update, which ends any recalibration."""
        return replace(self, updated=Event.now(rows), recalibrated=None, bookmark=None)

    def with_recalibration(self, rows: Rows) -> Self:
        """Record a recalibration on these rows."""
        return replace(self, recalibrated=Event.now(rows), bookmark=Bookmark.of(rows.y))


def bare(source: str) -> str:
    """Leave out a file's folders, which can name a person or a client."""
    return PureWindowsPath(source).name or source  # which knows both kinds of slash


def _now() -> datetime:
    """Follow the convention of reproducible builds, so that two fits can give equal files."""
    fixed = os.environ.get("SOURCE_DATE_EPOCH", "")
    usable = fixed.isdecimal() and len(fixed) <= 11
    return datetime.fromtimestamp(int(fixed), UTC) if usable else datetime.now(UTC)


def _coefficients(count: int) -> Floats:
    return np.sin(np.arange(1.0, count + 1) ** 2)  # no small whole numbers make them cancel
