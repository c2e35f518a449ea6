"""How the lines of a text file split into cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from errband.core.errors import ErrbandError
from errband.tables.cells.date_cells import parse_date
from errband.tables.cells.number_cells import parse_number
from errband.tables.cells.units import is_known
from errband.tables.files.looks import before_remark, is_value
from errband.tables.limits import MAX_COLUMNS
from errband.tables.names import match_names

SPACES, WIDE_SPACES = " ", "  "
COMMENT = re.compile(r"[ \t]*#+(?![#\d]) *")  # or a label, unless it is like `#12`
_LONGEST_NAME = 500
_SEPARATORS = ("\t", ";", "|", ",", "，", SPACES, WIDE_SPACES)
_QUOTED = r'"([^"]*+(?:""[^"]*+)*)"(?![^ \t\r\n])'
_CELL = {
    SPACES: re.compile(rf"{_QUOTED}|([^ \t\r\n]+)"),
    WIDE_SPACES: re.compile(rf"{_QUOTED}|([^ \t\r\n]+(?: [^ \t\r\n]+)*)"),
}
_NOT_A_TABLE = re.compile(r'\s*+(?:<(?:!doctype|html|\?xml|table)|\[?\s*\{\s*")', re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    """A separator and a quote. One space stands for any white space, and two for at least two."""

    separator: str
    quote: str = '"'
    escape: str | None = None

    def split(self, lines: Iterable[str]) -> Iterator[list[str]]:
        """Split lines into rows of cells."""
        if self.separator in _CELL:
            return map(self._split_at_spaces, lines)
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=True,
        )

    def _split_at_spaces(self, line: str) -> list[str]:
        if self.separator == SPACES and line.isascii() and '"' not in line:
            return line.split()
        found = _CELL[self.separator].findall(line)
        return [bare or quoted.replace('""', '"') for quoted, bare in found]


def choose_dialect(
    lines: Sequence[str], given: str | None, known: Sequence[str], name: str
) -> Dialect:
    """Choose the separator that splits the first lines most evenly, into the cleanest cells."""
    if _NOT_A_TABLE.match("".join(lines[:3])):
        raise ErrbandError(f"Cannot read {name}: it is HTML, XML or JSON. Save it as CSV or xlsx.")
    if given is None and lines and (stated := re.match(r'"?sep=([^"\r\n])', lines[0])):
        given = stated[1]
    separators = _SEPARATORS if given is None else list(_CELL) if given == SPACES else [given]
    dialects = [Dialect(separator, _quote(lines, separator)) for separator in separators]
    if any('\\"' in line for line in lines):
        dialects += [replace(each, escape="\\") for each in dialects if each.separator != "\\"]
    scores = [_score(dialect, lines, known) for dialect in dialects]
    if given is None and max(scores) <= 0:
        return Dialect("\t")  # a single column, whose commas are its own
    return dialects[scores.index(max(scores))]


def _quote(lines: Sequence[str], separator: str) -> str:
    text, edge = "".join(lines[:50]), re.escape(separator)
    single = re.findall(rf"(?:^|{edge}) ?'[^'\r\n]*'(?={edge}|\r|$)", text, re.MULTILINE)
    return "'" if len(single) >= 2 and '"' not in text and separator != "'" else '"'


def _score(dialect: Dialect, lines: Sequence[str], known: Sequence[str]) -> float:
    rows: list[list[str]] = []
    with suppress(csv.Error):
        # A row that is too wide is refused later, and need not be studied in full.
        rows.extend(row[: MAX_COLUMNS + 1] for row in dialect.split(lines) if any(row))
    if len({len(row) for row in rows[1:]}) > 1:
        rows = _without_remarks(rows)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0.0
    # The body outweighs a long preamble, because later and wider rows count for more.
    weights = Counter[int]()
    for index, row in enumerate(rows):
        weights[len(row)] += len(rows) + 2 * index
    width = max(widths, key=lambda each: (weights[each] * min(each, 4), each))
    even = [row for row in rows if len(row) == width]
    cells = [cell.strip() for row in islice(reversed(even), 20) for cell in row[:50]]
    clean = sum(not re.search(r'[\t;|"]', cell) and not _holds_numbers(cell) for cell in cells)
    score = weights[width] / weights.total() * (0.1 + clean / len(cells))

    # Splitting `1,5` at its comma, or `New York` at its space, leaves the header behind.
    first = next(index for index, row in enumerate(rows) if len(row) == width)
    words = any(cell and not parse_number(cell.strip()) for cell in rows[first][:50])
    if first == 1 and len(rows[0]) == 1 and not words and _only_decimals(dialect, even):
        return 0.0
    heads = [row for row in rows[max(0, first - 2) : first + 4] if len(row) > 1]
    matches = max(len(known) - match_names(known, row).count(None) for row in heads)
    if _is_one_column(dialect, lines, rows, known, matches):
        return 0.0
    spaced = dialect.separator in _CELL
    numbers = any(parse_number(cell) for cell in cells)
    if spaced and not matches and score < (0.5 if numbers else 1):
        return 0.0
    return (score + 0.1 * words + 0.2 * numbers + 0.5 * matches / max(1, len(known))) * (
        0.8 if spaced else 1.0
    )


def _without_remarks(rows: list[list[str]]) -> list[list[str]]:
    """Cut off the words that some rows have after the number that ends others."""
    numbered = (row for row in rows[:30] + rows[-30:] if len(row) > 1 and parse_number(row[-1]))
    ends = {len(row) for row in numbered if "#" not in row}
    width = max(ends, default=MAX_COLUMNS)
    return [row[:width] if len(row) > width == before_remark(row) else row for row in rows]


def _is_one_column(
    dialect: Dialect, lines: Sequence[str], rows: list[list[str]], known: Sequence[str], found: int
) -> bool:
    """Say whether whole lines make better cells than `rows`, which hold `found` known names."""
    whole = [line[:_LONGEST_NAME].strip().strip('"') for line in lines]
    named = [whole[at] for at in match_names(known, whole[:5]) if at is not None]
    if named and found < 2:  # over a table that has the name, a line that stays whole is a title
        return not found or dialect.separator in named[0]
    if found:
        return False
    split = [index for index, row in enumerate(rows) if len(row) > 1]
    if split[0] > 0 and split[-1] - split[0] >= len(split):  # `1,4-dioxane` here and there
        return 2 * len(split) <= len(rows)
    if dialect.separator != SPACES or any('"' in line for line in whole):
        return False
    cells = [cell for row in rows[-20:] for cell in row[:50]]
    return not any(map(is_value, cells)) or all(map(_is_one_value, whole[1:][-20:] or ["x"]))


def _is_one_value(line: str) -> bool:
    """Say whether a line is like `5 mg` or `2024-01-31 12:00`."""
    reading = parse_number(line)
    return is_known(reading.unit) if reading else ":" in line and bool(parse_date(line))


def _holds_numbers(cell: str) -> bool:
    """Say whether a cell is several numbers, which another separator would have split."""
    parts = re.split(r"[, ]+", cell, maxsplit=10)
    numbers = sum(parse_number(part) is not None for part in parts[:10])
    return numbers >= 2 and not parse_number(cell) and not re.search(r"[^\W\d_]", cell)


def _only_decimals(dialect: Dialect, rows: list[list[str]]) -> bool:
    pairs = (len(row) == 2 and row[1].isdigit() and row[0].lstrip("-").isdigit() for row in rows)
    return dialect.separator == "," and all(pairs)
