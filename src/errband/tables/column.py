"""One column of a table: its values, and the text that they were read from."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from errband.core.arrays import Array, Bools, Floats, Ints, check_shapes
from errband.core.errors import ErrbandError
from errband.core.records import unchecked

RAW, TEXT, NUMBER, DATE = "raw", "text", "number", "date"
MILLISECONDS_A_DAY = 86_400_000
MOST_DAYS = 1e11  # that a count of milliseconds can hold
_ROW_PARTS = ("values", "unread", "offsets", "na", "side", "sd")


@dataclass(frozen=True, eq=False)
class Column:
    """The cells of one column.

    `values` holds numbers, or days since 1970 for dates, with NaN where there is none. `codes`
    points into `labels` where a cell held text, and is -1 elsewhere. A raw column has not been
    interpreted yet, and its `unit` is that of its `values`.
    `unread` marks cells that held something other than an exact value. A date is the time on a
    clock that is `offsets` minutes ahead of UTC, with NaN where the cell did not say. `na` marks
    the blanks of a text column that were written `NA`, which a model may know as a level.
    `side` is -1 for a number written `<0.05` and 1 for `>100`, and `sd` is the 0.4 of `12.3 ± 0.4`.
    """

    name: str
    kind: str
    values: Floats | None = None
    codes: Ints | None = None
    labels: tuple[str, ...] = ()
    unit: str = ""
    date_order: str = ""
    unread: Bools | None = None
    offsets: Floats | None = None
    na: Bools | None = None
    side: Floats | None = None
    sd: Floats | None = None

    def __post_init__(self) -> None:
        needed = self.values if self.kind in (NUMBER, DATE) else self.codes
        if self.kind not in (RAW, TEXT, NUMBER, DATE) or needed is None or needed.ndim != 1:
            raise ErrbandError(f"Column {self.name!r} does not hold what its kind needs.")
        if self.codes is None and self.unread is None and self.offsets is None:
            return
        parts = {key: getattr(self, key) for key in ("codes", *_ROW_PARTS)}
        check_shapes(**{key: (part, ("n",)) for key, part in parts.items() if part is not None})
        codes = self.codes
        if (
            codes is not None
            and len(codes)
            and not -1 <= codes.min() <= codes.max() < len(self.labels)
        ):
            raise ErrbandError(f"Column {self.name!r} points past its labels.")

    def __len__(self) -> int:
        return len(self.numbers if self.codes is None else self.codes)

    @property
    def numbers(self) -> Floats:
        """The values, with NaN where there is none."""
        return np.full(len(self), np.nan) if self.values is None else self.values

    @property
    def positions(self) -> Ints:
        """The codes, with -1 where there is no text."""
        return np.full(len(self), -1) if self.codes is None else self.codes

    @property
    def blank(self) -> Bools:
        """Which cells hold no value."""
        if self.kind in (NUMBER, DATE):
            return np.isnan(self.numbers)
        return (self.positions < 0) & np.isnan(self.numbers)

    @property
    def offset(self) -> float | None:
        """The commonest offset from UTC, or None if no cell has one."""
        if self.offsets is None:
            return None
        distinct, counts = np.unique(self.offsets[~np.isnan(self.offsets)], return_counts=True)
        return float(distinct[counts.argmax()]) if len(counts) else None

    def on_clock(self, offset: float | None) -> "Column":
        """Return the same instants at one offset from UTC or, for None, the times as written."""
        if offset is None:
            return self if self.offsets is None else replace(self, offsets=None)
        days = self.numbers
        if self.offsets is not None:
            minutes = np.nan_to_num(offset - self.offsets)
            # In whole microseconds, so that an instant is the same float from any zone.
            moved = np.round(days * 86_400e6 + minutes * 60e6) / 86_400e6
            days = np.where(minutes == 0, days, moved)
        return replace(self, values=days, offsets=np.full(len(self), offset))

    def spread(self, per_label: Sequence[object] | Array, otherwise: object) -> Array:
        """Give each row its label's entry, and `otherwise` to the rows without a label."""
        if otherwise is False and not any(per_label):
            return np.zeros(len(self), dtype=bool)
        entries = np.empty(len(per_label) + 1, type(otherwise))
        entries[:-1], entries[-1] = per_label, otherwise
        return entries.take(self.positions)

    def label_counts(self) -> Ints:
        """Count the rows that hold each label."""
        if not self.labels:
            return np.zeros(0, dtype=np.int64)
        return np.bincount(self.positions + 1, minlength=len(self.labels) + 1)[1:]

    def cell(self, row: int) -> str:
        """Return one cell as text."""
        if self.codes is not None and self.codes[row] >= 0:
            return self.labels[self.codes[row]]
        return spell(float(self.numbers[row]), self.kind)

    def renamed(self, name: str) -> "Column":
        """Return the column under another name."""
        return self if name == self.name else unchecked(Column, **vars(self) | {"name": name})

    def taken_as(self, kind: str, unit: str = "") -> "Column":
        """Return the column as the numbers or the text that it holds, with nothing to read."""
        return unchecked(Column, **vars(self) | {"kind": kind, "unit": unit})

    def take(self, rows: Array | slice) -> "Column":
        """Select rows, and forget the labels that only other rows held."""
        codes, labels = None, self.labels
        if self.codes is not None:
            used, codes = np.unique(np.append(-1, self.codes[rows]), return_inverse=True)
            codes, labels = codes[1:] - 1, tuple(labels[code] for code in used[1:].tolist())
        parts = {key: part[rows] for key in _ROW_PARTS if (part := getattr(self, key)) is not None}
        return replace(self, codes=codes, labels=labels, **parts)

    def spelled_out(self) -> "Column":
        """Return a raw column in which every cell that is not blank is text."""
        if self.values is None:
            return Column(self.name, RAW, codes=self.codes, labels=self.labels)
        if self.offsets is not None and self.codes is None:
            cells = map(spell_moment, self.values.tolist(), self.offsets.tolist())
            return raw_column(self.name, list(cells))
        typed = (self.positions < 0) & ~np.isnan(self.values)
        distinct, inverse = np.unique(self.numbers[typed], return_inverse=True)
        codes = self.positions.copy()
        codes[typed] = len(self.labels) + inverse
        labels = (*self.labels, *(self._written(value) for value in distinct.tolist()))
        return Column(self.name, RAW, codes=codes, labels=labels)

    def _written(self, value: float) -> str:
        if self.unit == "%":
            return f"{100 * value:.15g}%"
        return f"{spell(value, self.kind)} {self.unit}".strip()

    def relabelled(self, labels: Sequence[str]) -> "Column":
        """Return a text column with each label replaced. Equal labels merge, and "" is blank."""
        levels = tuple(sorted(set(labels) - {""}))
        code_of = dict(zip(levels, count()))
        codes = self.spread([code_of.get(label, -1) for label in labels], -1)
        return Column(self.name, TEXT, codes=codes, labels=levels)

    def to_numpy(self) -> Array:
        """Return floats, `datetime64` values, or objects with None for a blank."""
        if self.kind == NUMBER:
            return self.numbers
        if self.kind == DATE:
            days = self.on_clock(self.offset).numbers
            return np.round(days * MILLISECONDS_A_DAY).astype("datetime64[ms]")
        text = self.spelled_out()
        return np.array([*text.labels, None], dtype=object)[text.positions]


class Labeller:
    """Gives each distinct text a code, across any number of calls. Empty text gets -1."""

    def __init__(self) -> None:
        self._codes: defaultdict[str, int] = defaultdict(count().__next__, {"": -1})

    def encode(self, cells: Iterable[str], size: int) -> Ints:
        """Return the code of each of `size` cells."""
        return np.fromiter(map(self._codes.__getitem__, cells), np.int64, size)

    @property
    def labels(self) -> tuple[str, ...]:
        """The texts, in the order of their codes."""
        return tuple(self._codes)[1:]


def raw_column(name: str, cells: Sequence[str], values: Floats | None = None) -> Column:
    """Make a column from cells of text, and the values of any cells that came as numbers."""
    if len(cells) == 1:  # the same, in a third of the time
        codes, labels = np.array([0 if cells[0] else -1], np.int64), tuple(filter(None, cells))
    else:
        codes, labels = (labeller := Labeller()).encode(cells, len(cells)), labeller.labels
    return unchecked(Column, name=name, kind=RAW, values=values, codes=codes, labels=labels)


def number_column(name: str, values: Floats) -> Column:
    """Make a column from a one-dimensional array of doubles."""
    return unchecked(Column, name=name, kind=NUMBER, values=values)


def join_columns(first: Column, second: Column) -> Column:
    """Put one column under another. If they differ in kind or unit, the result is raw."""
    model = second if first.blank.all() else first
    alike = all(
        c.blank.all() or (c.kind, c.unit) == (model.kind, model.unit) for c in (first, second)
    )
    if alike and model.kind in (NUMBER, DATE):
        values = np.r_[first.numbers, second.numbers]
        offsets = None
        if first.offsets is not None or second.offsets is not None:
            parts = (
                c.numbers * np.nan if c.offsets is None else c.offsets for c in (first, second)
            )
            offsets = np.concatenate(list(parts))
        bare = replace(model, name=first.name, codes=None, labels=(), unread=None)
        return replace(bare, values=values, offsets=offsets, side=None, sd=None)
    # A raw column has room for plain numbers, but not for dates or for two units.
    upper, lower = (c.spelled_out() if c.kind == DATE or c.unit else c for c in (first, second))
    shifted = np.where(lower.positions < 0, -1, lower.positions + len(upper.labels))
    labels = upper.labels + lower.labels
    joined = Column(first.name, RAW, None, np.r_[upper.positions, shifted], labels).relabelled(
        labels
    )
    if alike and model.kind == TEXT:
        return joined
    values = np.where(joined.positions < 0, np.r_[upper.numbers, lower.numbers], np.nan)
    return replace(joined, kind=RAW, values=values)


def spell_offset(minutes: float) -> str:
    """Write an offset from UTC, such as `+05:30`."""
    return "{}{:02.0f}:{:02.0f}".format("-" if minutes < 0 else "+", *divmod(abs(minutes), 60))


def spell_moment(days: float, offset: float) -> str:
    """Write a date in ISO form, with its offset from UTC unless that is NaN."""
    text = spell(days, DATE)
    if not text or offset != offset:
        return text
    return text + " 00:00:00" * (" " not in text) + spell_offset(offset)


def spell(value: float, kind: str = NUMBER) -> str:
    """Write a number in its shortest exact form, or a date in ISO form."""
    if value != value:
        return ""
    if kind == DATE and abs(value) < MOST_DAYS:
        moment = str(np.datetime64(round(value * MILLISECONDS_A_DAY), "ms"))
        return moment.removesuffix(".000").removesuffix("T00:00:00").replace("T", " ")
    return repr(value + 0.0).removesuffix(".0")
