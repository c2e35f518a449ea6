"""What a model remembers of one input column, and how that column becomes numbers.

number    the value; with blanks in training, the median in their place and an indicator
date      days since 1970, and a sine and cosine for each cycle that the training dates span
category  an indicator a level; with many levels, the rarer ones get a short fixed code
"""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from errband.core.arrays import Bools, Floats, Ints, check_shapes
from errband.core.errors import ErrbandError
from errband.core.outliers import bulk_range
from errband.tables.column import DATE, NUMBER, TEXT, Column, spell, spell_offset
from errband.tables.columns.roles import CONSTANT
from errband.tables.names import listing
from errband.tables.options import CATEGORY, IGNORED, KIND_OF_ROLE, Expected

_QUANTILES = 15  # an odd count puts the median among them
_ALL_INDICATORS, _TOP_INDICATORS, _CODE_WIDTH = 48, 32, 16
_FEWEST_STEPS, FEWEST_NAMED = 10, 5
_HIDDEN = "\0"  # which the reader removes from every cell
_CYCLES = {365.2425: "season", 7.0: "weekday", 1.0: "time of day"}


@dataclass(frozen=True, eq=False)
class Field:
    """One input column. `levels` are in order of frequency, and "" among them is the blank.

    The first `indicators` levels have one each, and the rest a code of `code_width` numbers. `low`
    and `high` leave out the few `outliers`, and a value within `tolerance` of them is in range.
    `wide_gaps` are the middles of very wide gaps. A `clock` holds the time, so has no upper end.
    Dates are reckoned `offset` minutes ahead of UTC or, without one, as they are written. `whole`
    says that the values varied, and were all whole numbers.
    """

    name: str
    role: str
    kind: str
    reason: str = ""
    unit: str = ""
    date_order: str = ""
    low: float = 0.0
    high: float = 0.0
    quantiles: Floats = field(default_factory=lambda: np.zeros(1))
    blanks: int = 0
    cycles: tuple[float, ...] = ()
    levels: tuple[str, ...] = ()
    counts: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    merge_case: bool = False
    indicators: int = 0
    code_width: int = 0
    tolerance: float = 0.0
    outliers: int = 0
    wide_gaps: tuple[tuple[float, float], ...] = ()
    clock: bool = False
    offset: float | None = None
    whole: bool = False

    def __post_init__(self) -> None:
        check_shapes(counts=(self.counts, (len(self.levels),)), quantiles=(self.quantiles, ("k",)))
        usable = len(self.levels) if self.role == CATEGORY else len(self.quantiles)
        kinds = (NUMBER, DATE, TEXT) if self.role == IGNORED else (KIND_OF_ROLE.get(self.role),)
        sized = 0 <= self.indicators <= min(len(self.levels), 1000) and 0 <= self.code_width <= 64
        if (
            not usable
            or not sized
            or self.kind not in kinds
            or not set(self.cycles) <= _CYCLES.keys()
        ):
            raise ErrbandError(f"The description of column {self.name!r} is damaged.")

    @property
    def watched(self) -> bool:
        """Whether new rows are compared with training here. A constant is, though it is ignored."""
        return self.role != IGNORED or self.reason == CONSTANT

    @cached_property
    def expected(self) -> Expected:
        """What a reader should look for in a new file."""
        if not self.watched or self.kind == TEXT:
            return Expected(TEXT, levels=self.levels)
        return Expected(
            self.kind, self.unit, self.low, self.high, self.date_order, offset=self.offset
        )

    @cached_property
    def continuous(self) -> tuple[bool, ...]:
        """For each matrix column, whether it varies smoothly."""
        if self.role == CATEGORY:
            return (False,) * self._level_rows.shape[1]
        if self.role == IGNORED:
            return ()
        return (True,) * (1 + 2 * len(self.cycles)) + (False,) * bool(self.blanks)

    @cached_property
    def level_index(self) -> dict[str, int]:
        """The position of each level."""
        return {level: index for index, level in enumerate(self.levels)}

    def encode_values(self, values: Floats, out: Floats) -> None:
        """Write numbers or dates, NaN where blank, into this field's part of the matrix."""
        blank = np.isnan(values)
        out[:, 0] = np.where(blank, self.quantiles[len(self.quantiles) // 2], values)
        for index, period in enumerate(self.cycles):
            angle = 2 * np.pi * (out[:, 0] % period) / period
            out[:, 1 + 2 * index], out[:, 2 + 2 * index] = np.sin(angle), np.cos(angle)
        if self.blanks:
            out[:, -1] = blank

    def encode_levels(self, indices: Ints) -> Floats:
        """Return the matrix rows of levels. The index -1 gets the training average."""
        return self._level_rows.take(indices, axis=0)

    def level_indices(self, column: Column) -> Ints:
        """Return each cell's position among the levels, and -1 where it is none of them."""
        known = self.level_index
        return column.spread([known.get(label, -1) for label in column.labels], known.get("", -1))

    def covers(self, values: Floats) -> bool:
        """Say whether there are values, and all lie in the training range. A blank does not."""
        if len(values) == 1:  # NumPy's overhead would be most of the cost of a single row
            value, gaps = values.item(), self.wide_gaps
            return self.low <= value <= self.high and not (gaps and self.in_gap(values)[0])
        if self.wide_gaps:
            return False
        return bool(len(values) and self.low <= values.min() and values.max() <= self.high)

    def outside(self, values: Floats) -> Bools:
        """Mark the values past the training range."""
        high = np.inf if self.clock else self.high
        return (values < self.low - self.tolerance) | (values > high + self.tolerance)

    def in_gap(self, values: Floats) -> Bools:
        """Mark the values that lie inside the training range, but far from any training value."""
        marked = np.zeros(len(values), bool)
        for start, stop in self.wide_gaps:
            marked |= (values > start) & (values < stop)
        return marked

    def anonymous(self) -> "Field":
        """Return the field without any one row's value, and with the same matrix columns.

        Numbers are rounded. The name of a level of under five rows becomes one that no cell has.
        """
        if self.role == CATEGORY:
            pairs = enumerate(zip(self.levels, self.counts.tolist(), strict=True))
            levels = (
                f"{_HIDDEN}{at}" if n < FEWEST_NAMED and name else name for at, (name, n) in pairs
            )
            return replace(self, levels=tuple(levels))
        if self.low == self.high:
            return self
        lower, upper = np.quantile(self.quantiles, [0.25, 0.75])
        span = self.high - self.low
        coarse, fine = (
            10 ** np.floor(np.log10(size)) for size in (span / 2, (upper - lower or span) / 2)
        )
        return replace(
            self,
            low=float(np.floor(self.low / coarse) * coarse),
            high=float(np.ceil(self.high / coarse) * coarse),
            quantiles=np.round(self.quantiles / fine) * fine,
            wide_gaps=tuple(
                (round(a / coarse) * coarse, round(b / coarse) * coarse) for a, b in self.wide_gaps
            ),
        )

    def stand_ins(self, most: int) -> Floats:
        """Encode ordinary training values: the most frequent levels, or evenly spaced quantiles."""
        if self.role == CATEGORY:
            return self._level_rows[: min(most, len(self.levels))]
        block = np.empty((len(self.quantiles), len(self.continuous)))
        if self.role != IGNORED:
            self.encode_values(self.quantiles, block)
        return block

    def describe(self) -> str:
        """Say in a few words what the column held."""
        if self.role == IGNORED:
            return self.reason
        if self.role == CATEGORY:
            named = [level for level in self.levels if level]
            short = [level if len(level) <= 20 else level[:17] + "..." for level in named]
            short = ["(rare)" if level.startswith(_HIDDEN) else level for level in short]
            parts = [f"{len(named):,} level{'s' * (len(named) != 1)}: {listing(short, 3)}"]
        elif self.role == DATE:
            span = f"{spell(self.low, DATE)[:10]} to {spell(self.high, DATE)[:10]}"
            parts = [span, ", ".join(["trend", *(_CYCLES[period] for period in self.cycles)])]
            if self.offset is not None and 1.0 in self.cycles:
                parts[-1] += f" at UTC{spell_offset(self.offset)}"
        elif self.unit == "%":
            parts = [f"{100 * self.low:.6g}% to {100 * self.high:.6g}%"]
        else:
            parts = [f"{self.low:.6g} to {self.high:.6g} {self.unit}".strip()]
        parts += [f"{self.outliers} far outside that"] * bool(self.outliers)
        parts += [f"{self.blanks:,} blank"] * bool(self.blanks)
        return "; ".join(filter(None, [*parts, "the time" if self.clock else self.reason]))

    @cached_property
    def _level_rows(self) -> Floats:
        rows = np.eye(len(self.levels), self.indicators + self.code_width)
        if self.code_width:
            rare = slice(self.indicators, None)
            rows[rare, rare] = _codes(self.levels[rare], self.code_width)
        return np.vstack([rows, self.counts @ rows / max(1, self.counts.sum())])


def fit_field(column: Column, role: str, reason: str, merge_case: bool) -> Field:
    """Summarise a typed training column."""
    name, blanks = column.name, int(column.blank.sum())
    if role == IGNORED and reason != CONSTANT:
        return Field(name, role, TEXT, reason)
    if column.kind == TEXT:
        pairs = zip((*column.labels, ""), (*column.label_counts().tolist(), blanks), strict=True)
        ranked = sorted((pair for pair in pairs if pair[1]), key=lambda pair: (-pair[1], pair[0]))
        levels, counts = zip(*ranked, strict=True)
        many = len(levels) > _ALL_INDICATORS
        return Field(
            name,
            role,
            TEXT,
            reason,
            blanks=blanks,
            levels=levels,
            counts=np.array(counts, dtype=np.int64),
            merge_case=merge_case,
            indicators=_TOP_INDICATORS if many else len(levels),
            code_width=_CODE_WIDTH * many,
        )
    column = column.on_clock(offset := column.offset)
    values = np.sort(column.numbers[~column.blank]) if blanks < len(column) else np.zeros(1)
    shares = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
    low, high = bulk_range(values)
    bulk = values[(values >= low) & (values <= high)]
    return Field(
        name,
        role,
        column.kind,
        reason,
        column.unit,
        column.date_order,
        low=low,
        high=high,
        quantiles=values[(shares * len(values)).astype(int)],
        blanks=blanks,
        cycles=_cycles(bulk) if role == DATE else (),
        tolerance=1e-7 * (max(abs(low), abs(high)) if column.kind == NUMBER else 1),  # float32's
        outliers=len(values) - len(bulk),
        wide_gaps=_wide_gaps(bulk),
        offset=offset,
        whole=is_whole(column),
    )


def is_whole(column: Column) -> bool:
    """Say whether a column holds two or more numbers, and none with a fraction."""
    values = column.numbers[~column.blank]
    plain = column.kind == NUMBER and column.unit != "%" and len(values) > 1
    return bool(plain and values.min() < values.max() and (values == np.floor(values)).all())


@np.errstate(over="ignore", invalid="ignore")
def _wide_gaps(values: Floats) -> tuple[tuple[float, float], ...]:
    """Return the middle half of each gap that takes over a third of the sorted values' range.

    The few levels of a designed experiment have such gaps on purpose, and get none.
    """
    widths = np.diff(values)
    wide = np.flatnonzero(widths > (values[-1] - values[0]) / 3)
    if np.count_nonzero(widths) < _FEWEST_STEPS:
        return ()
    return tuple(
        (float(values[at] + widths[at] / 4), float(values[at + 1] - widths[at] / 4)) for at in wide
    )


def _cycles(days: Floats) -> tuple[float, ...]:
    """Keep the cycles that the sorted dates go round, at three or more points of the cycle."""
    span, whole = days[-1] - days[0], np.unique(np.floor(days))
    seen = {
        365.2425: span >= 330 and len(np.unique(whole % 365.2425 // 14)) >= 3,
        7.0: len(whole) >= 28 and np.median(np.diff(whole)) < 4 and len(np.unique(whole % 7)) >= 3,
        1.0: span >= 2 and len(np.unique(np.round(days % 1 * 24))) >= 3,
    }
    return tuple(period for period in _CYCLES if seen[period])


def _codes(levels: tuple[str, ...], width: int) -> Floats:
    """Give each level a direction of length one, which depends on nothing but its name."""
    digests = b"".join(
        hashlib.blake2b(level.encode(errors="replace"), digest_size=width).digest()
        for level in levels
    )
    codes = np.frombuffer(digests, np.uint8).reshape(-1, width) - 127.5
    return codes / np.linalg.norm(codes, axis=1, keepdims=True)
