"""The ways people write that a value was too small to measure, without saying how small."""

import re
from collections.abc import Sequence

from errband.core.errors import ErrbandError
from errband.core.options import reading_option
from errband.tables.cells.number_cells import LIMIT, Reading, parse_number
from errband.tables.names import find_name, fold, tidy

_LIMITS = r"l?lo[dqr]|m?dl|mql|pql|rl|(?:the )?(?:detection |quantification |reporting )?limit"
is_undetected = re.compile(
    rf"(?:[<≤] ?|below )(?:{_LIMITS})|n\.? ?d\.?|b\.?d\.?l?\.?|blo?q|bql|blod|"
    r"not detected|undetected|non-?detect",
    re.IGNORECASE,
).fullmatch


def declared_limit(declared: Sequence[str], column: str, is_target: bool) -> Reading | None:
    """Return what `n.d.` means in a column, from entries such as `0.05` or `lead=0.05 ppm`.

    An entry that names no column is for the targets.
    """
    entries = {fold(name): value for name, _, value in (e.rpartition("=") for e in declared)}
    text = entries.get(fold(column), entries.get("") if is_target else None)
    return None if text is None else _read_limit(text)


def check_limits(
    declared: Sequence[str], names: Sequence[str], has_target: bool, source: str
) -> None:
    """Refuse an entry that is for no column."""
    for entry in declared:
        if name := entry.rpartition("=")[0]:
            find_name(name, names, source)
        elif not has_target:
            raise ErrbandError(f"{reading_option('limit')} needs a target, or a column's name.")


def _read_limit(text: str) -> Reading:
    """Read a detection limit as typed in an option, whatever the file's decimal mark."""
    reading = parse_number(tidy(text).removeprefix("<"))
    value = reading.value(".") if reading else float("nan")
    doubtful = reading and reading.needs == "?" and "," in text
    if not reading or reading.qualifier or doubtful or value - value != 0:
        raise ErrbandError(f"{reading_option('limit')} needs a plain number, and not {text!r}.")
    return Reading(value, value, reading.unit, LIMIT, side=-1)
