"""Where the header is among the first rows, and where the data begin."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from errband.core.errors import ErrbandError
from errband.tables.cells.number_cells import parse_number
from errband.tables.files.comments import Comments, as_names
from errband.tables.files.head import Head
from errband.tables.files.looks import are_details, are_units, is_value
from errband.tables.names import match_names, tidy

HEAD_ROWS = 500
_TIME_NAME = re.compile(r"time|date|day|zeit|datum|^ts?$", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """Positions from 0 of the row of names, None if there is none, and of the first row of data.

    The header starts at `top`. `numeric` and `wordy` are the columns seen to hold values and words.
    """

    header: int | None
    start: int
    top: int
    names: Sequence[str]
    numeric: Sequence[int]
    wordy: Sequence[int]


def find_layout(
    rows: Sequence[Sequence[str]],
    comments: Comments,
    header_row: int | None,
    known: Sequence[str],
    source: str,
) -> Layout:
    """Find the header below any titles. `known` holds names that it should contain."""
    notes = comments.among(rows)
    head = Head([[] if index in notes else row for index, row in enumerate(rows)])
    if not head.used:
        reason = f"has no columns, only comments, up to row {len(rows):,}"
        reason = reason if notes else "is empty"
        raise ErrbandError(f"Cannot read {source}: it {reason}.")
    first = head.used[0] if header_row == 0 else next(filter(head.is_wide, head.used))
    headless = Layout(None, first, first, (), head.numeric, head.wordy)
    if header_row == 0:
        return headless
    if header_row is not None and header_row - 1 not in (*head.used, *notes):
        raise ErrbandError(f"Row {header_row} of {source} is empty, so it cannot be the header.")
    header = header_row - 1 if header_row else _row_with_names(head, known)
    if header is None:
        header = _row_of_words(head)
        if header is None and _is_numeric_header(head, first):
            header = first
        notes = {index: row for index, row in notes.items() if index < (header or first)}
    else:
        notes = {header: notes[header]} if header in notes else {}
    commented = _among_comments(head, notes, comments.separator, known, header) if notes else None
    if commented:
        header, names = commented
    elif header is None:
        return headless
    else:
        names = rows[header]
    top, start = head.header_block(header)
    return replace(headless, header=header, start=start, top=top, names=names)


def _row_with_names(head: Head, known: Sequence[str]) -> int | None:
    """Return the row with the most known names, if it could be a header."""
    best, most = None, (0, 0)
    for index in head.used if known else ():
        if most >= (len(known), head.filled[index]):
            continue
        words, _ = head.count(index)
        if not words and index != head.used[0] and head.numeric:
            continue
        found = len(known) - match_names(known, head.cells(index)).count(None)
        if found and head.is_wide(index) and (found, head.filled[index]) > most:
            best, most = index, (found, head.filled[index])
    return best


def _row_of_words(head: Head) -> int | None:
    """Return the row of words over the columns of numbers that has the most data under it."""
    if not head.numeric:
        wide = [index for index in head.used if head.is_wide(index)]
        return max(wide[:3], key=lambda index: min(head.filled[index], head.width))
    runs: list[list[int]] = []
    data = [0]
    for before, index in pairwise([-1, *head.used]):
        words, values = head.count(index)
        if not head.is_wide(index) or head.is_rule(index):
            continue
        if words <= values:
            if len(head.rows[index]) >= head.length and not _is_setting(head, index):
                data[-1] += data[-1] > 0 or not head.is_subheader(index)
        elif runs and not data[-1]:
            runs[-1].append(index)
        elif not runs or _starts_table(head, index, before, runs[-1]):
            runs.append([index])
            data.append(0)
    # Words far down a file of numbers are strays, and no header.
    if not runs or data[0] > max(3, *data[1:]):
        return None
    return _best_of(head, runs[data.index(max(data[1:]), 1) - 1])


def _among_comments(
    head: Head,
    notes: dict[int, Sequence[str]],
    separator: str,
    known: Sequence[str],
    rival: int | None,
) -> tuple[int, Sequence[str]] | None:
    """Return the comment that names the columns, and its names, unless the `rival` row does.

    That is the one with the most known names, or else the last that has a word for each column.
    """
    lengths = head.lengths()
    last = [index for index, row in notes.items() if re.search(r"\w", "".join(row))][-3:]
    unrivalled = rival is None or head.has_details(rival) or head.is_data(head.used[0])
    alone = len(notes) == 1 and (unrivalled or (not head.numeric and head.width > 1))
    best, most = None, (0, False, -1, False)
    for index, row in notes.items():
        for names, plain in as_names(row, separator):
            if len(names) in lengths:
                cells = [tidy(name) for name in names]
                found = len(known) - match_names(known, cells).count(None)
                final = unrivalled and index in last and not any(map(is_value, cells))
                merit = (found, not are_details(cells), index, plain)
                if (found or index == rival or (plain and (alone or final))) and merit > most:
                    best, most = (index, names), merit
    return best


def _is_numeric_header(head: Head, index: int) -> bool:
    """Say whether a row of numbers holds names all the same, such as years or wavelengths."""
    below = [later for later in head.used if later > index][:3]
    stepped = _is_sequence(head, index) and not any(_is_sequence(head, row) for row in below)
    return stepped or head.count(index)[0] > 0


def _starts_table(head: Head, index: int, before: int, run: list[int]) -> bool:
    if any(head.cells(index) == head.cells(earlier) for earlier in run):
        return False
    wider = head.filled[index] > max(head.filled[earlier] for earlier in run)
    return wider or before < index - 1 or not head.is_wide(before)


def _best_of(head: Head, run: list[int]) -> int:
    """Choose the names among rows of words that stand together."""
    fuller = [index for index in run if head.filled[index] > head.filled[run[0]] + 1]
    names = [at for at in run if at in (run[0], *fuller) or not are_units(head.over_values(at))]
    merits = {index: _merit(head, index) for index in names}
    most = max(merits.values())
    best = [index for index in names if merits[index] == most]
    # Units stand under the names, or under their descriptions, which are wordier.
    spaces = {index: "".join(head.cells(index)).count(" ") for index in best}
    for index in best if head.width > 2 else ():
        if index + 1 in run and head.has_details(index + 1) and spaces[index] <= spaces[best[0]]:
            return index
    for index, later in pairwise(best):
        if head.filled[index] > 2 and later == index + 1 and not _is_setting(head, index):
            return index
    return best[-1]


def _merit(head: Head, index: int) -> tuple[int, ...]:
    cells = head.over_values(index)
    return (
        head.count(index)[0] * (1 if len(cells) > 1 and head.has_details(index) else 2),
        head.dated and _TIME_NAME.search(head.rows[index][0]) is not None,
        len(head.rows[index]) <= head.length + 1,
        head.filled[index],
        len(set(head.cells(index))),
    )


def _is_setting(head: Head, index: int) -> bool:
    return next(filter(None, head.cells(index)), "").endswith((":", "="))


def _is_sequence(head: Head, index: int) -> bool:
    readings = map(parse_number, head.over_values(index))
    values = [reading.value(".") for reading in readings if reading]
    steps = [after - before for before, after in pairwise(values)]
    if steps == [1] and 1900 <= values[0] <= 2100:
        return True
    if len(steps) < 2 or min(steps) * max(steps) <= 0:
        return False
    even = max(map(abs, steps)) <= (1.2 if len(steps) > 8 else 1) * min(map(abs, steps))
    return even and (len(steps) > 8 or values[0] >= 200 or values[:2] == [0, 1])
