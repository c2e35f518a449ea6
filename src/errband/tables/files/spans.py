"""Cells as spans of a file's bytes, so that a clean file needs no Python object for each cell."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from errband.core.arrays import Array, Floats, Ints

WIDEST = 64
_EXACT_DIGITS = 15
_POWERS = 10.0 ** np.arange(_EXACT_DIGITS + 3)
_LOW_BYTES = np.array([2 ** (8 * count) - 1 for count in range(9)], dtype="<u8")
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class Spans:
    """One column's cells within UTF-8 `data`, which has padding at its end. None holds a NUL."""

    data: Array
    starts: Ints
    lengths: Ints

    def __len__(self) -> int:
        return len(self.starts)

    def __iter__(self) -> Iterator[str]:
        if not len(self):
            return iter(())
        if self.lengths.max() > WIDEST:
            whole, ends = self.data.data, (self.starts + self.lengths).tolist()
            pairs = zip(self.starts.tolist(), ends, strict=True)
            return (str(whole[start:end], "utf-8") for start, end in pairs)
        return iter(b"\0".join(self.as_bytes()).decode().split("\0"))

    def take(self, rows: Array | slice) -> "Spans":
        """Select cells."""
        return Spans(self.data, self.starts[rows], self.lengths[rows])

    def as_bytes(self) -> list[bytes]:
        """Return each cell's first 64 bytes."""
        words = self._words()
        return words.view(f"S{8 * words.shape[1]}").ravel().tolist()

    def distinct(self) -> tuple[list[str], Ints]:
        """Return the cells with few repeats among them, and each cell's position in that list."""
        rows = np.arange(len(self))
        if self.lengths.max(initial=0) > WIDEST:
            return list(self), rows
        words, keys = self._words().T, np.zeros(len(self), dtype=np.uint64)
        for word in words:
            keys = (keys ^ word) * _MIXER
        # Each slot of a hash table keeps one row. A row that differs from it stands for itself.
        bits = len(self).bit_length() + 2
        slots, table = (keys >> np.uint64(64 - bits)).view(np.int64), np.empty(1 << bits, np.int64)
        table[slots] = rows
        firsts = table.take(slots)
        for word in words:
            np.copyto(firsts, rows, where=word.take(firsts) != word)
        examples = np.flatnonzero(firsts == rows)
        rows[examples] = np.arange(len(examples))
        return list(self.take(examples)), rows.take(firsts)

    def decimals(self, mark: str) -> Floats:
        """Read the cells of the form `-12.5`, with NaN for all others. "" allows no decimal mark.

        Fifteen digits and a power of ten are exact as doubles, so their ratio is correctly rounded.
        """
        width = min(int(self.lengths.max(initial=0)), len(_POWERS) - 1)
        if not width or self.lengths.mean() > _EXACT_DIGITS:
            return np.full(len(self), np.nan)
        characters = np.ascontiguousarray(self._words().view(np.uint8)[:, :width].T)
        values = characters - np.uint8(ord("0"))
        is_digit, is_mark = values <= 9, characters == ord(mark or "\n")
        values *= is_digit
        factors = 1 + np.uint8(9) * is_digit
        whole: Array = np.zeros(len(self), dtype=np.uint32 if width <= 9 else np.float64)
        marked = np.zeros(len(self), dtype=bool)
        places = np.zeros(len(self), dtype=np.uint8)
        for at in range(width):
            whole *= factors[at]
            whole += values[at]
            marked |= is_mark[at]
            places += marked & is_digit[at]
        digits, negative = is_digit.sum(axis=0, dtype=np.uint8), characters[0] == ord("-")
        plain = (digits + marked + negative == self.lengths) & (digits > 0)
        numbers = whole / _POWERS.take(places)
        numbers *= 1 - 2 * negative.view(np.int8)
        numbers[~plain | (digits > _EXACT_DIGITS)] = np.nan
        return numbers

    def _words(self) -> Array:
        """Return the cells as rows of eight-byte words, filled up with zeros."""
        count = max(1, (min(int(self.lengths.max(initial=0)), WIDEST) + 7) // 8)
        anywhere = np.ndarray(len(self.data) - WIDEST, f"V{8 * count}", self.data, strides=1)
        words = anywhere[self.starts].view("<u8").reshape(len(self), count)
        for at in range(count):
            words[:, at] &= _LOW_BYTES.take(self.lengths - 8 * at, mode="clip")
        return words


def split_regular(text: str, separator: str, quote: str, width: int) -> list[Spans] | None:
    """Split lines into columns, if each has `width` cells and any quotes simply wrap a cell."""
    if "\0" in text or not separator.isascii():
        return None
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    data = np.frombuffer(text.encode() + b"\n" * (text[-1] != "\n") + bytes(WIDEST + 8), np.uint8)
    line_ends = data == ord("\n")
    ends = np.flatnonzero(line_ends | (data == ord(separator)))
    rows = np.count_nonzero(line_ends)
    quotes = np.count_nonzero(data == ord(quote)) if quote in text else 0
    if quotes and len(ends) > rows * width:  # some separators are inside quotes
        ends = ends[np.searchsorted(np.flatnonzero(data == ord(quote)), ends) % 2 == 0]
    if len(ends) != rows * width or not line_ends[ends[width - 1 :: width]].all():
        return None
    starts = np.concatenate([[0], ends[:-1] + 1])
    lengths = ends - starts
    if quotes:
        wrapped = (data.take(starts) == ord(quote)) & (data.take(ends - 1) == ord(quote))
        wrapped &= lengths > 1
        if 2 * np.count_nonzero(wrapped) != quotes:
            return None
        starts += wrapped
        lengths -= 2 * wrapped.view(np.int8)
    starts, lengths = (np.ascontiguousarray(a.reshape(rows, width).T) for a in (starts, lengths))
    return [Spans(data, *column) for column in zip(starts, lengths, strict=True)]
