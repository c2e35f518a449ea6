"""What part a column plays: a number, a category, a date, or none. The target has no say."""

import re

import numpy as np

from errband.core.arrays import Array
from errband.tables.cells.units import is_known
from errband.tables.column import DATE, NUMBER, TEXT, Column
from errband.tables.columns.bookkeeping import keeps_books
from errband.tables.names import UNNAMED, name_words
from errband.tables.options import CATEGORY, IGNORED

CONSTANT, EMPTY, IDENTIFIER = "constant", "empty", "row identifier"
DERIVED = "computed from the other columns"
BOOKKEEPING = "a design's bookkeeping"
_THINGS = (
    "sample|specimen|run|row|record|case|obs|observation|entry|exp|expt|experiment|reaction|rxn|"
    "test|trial|serial|sr|s|sl|item|order|patient|subject|participant|customer|invoice|line"
)
# A label whatever its values are: `ligand_id`, `ID`, `zip code`.
_LABEL = re.compile(
    r"(?:.* )?(?:id|uuid|guid|identifier|zip|zipcode|zip code|postcode|e ?mail)|id .*"
)
_NUMBERING = "no|nr|num|number|#|index|idx|order|name|label|code|key|id"
# A label if it differs in nearly every row: `Sample No.`, but not `Atomic number`.
_COUNTER = re.compile(rf"(?:{_THINGS}|std) ?(?:{_NUMBERING})|#|unnamed(?: \d+)?|level 0")
# The same, if its values agree. `NO` is also a gas, `ID` a diameter and `Exp` years of experience.
_MAY_COUNT = re.compile(
    rf"{_NUMBERING}|sample|specimen|run|row|record|case|obs|observation|entry|exp|expt|experiment"
)
_REMARK = re.compile(r"(?:.* )?(?:comments?|notes?|remarks?|description|bemerkung(?:en)?)")
_MANY_LEVELS = 48


def choose_role(column: Column) -> tuple[str, str]:
    """Return a typed column's role, and the reason if that is not the obvious one."""
    filled = ~column.blank
    cells = (column.positions if column.kind == TEXT else column.numbers)[filled]
    distinct = len(np.unique(cells))
    if distinct == 0:
        return IGNORED, EMPTY
    if distinct == 1 and filled.all():
        return IGNORED, CONSTANT
    name = name_words(column.name)
    if re.fullmatch(rf"{UNNAMED}(?: \d+)?", name) and (filled.mean() <= 0.25 or distinct == 1):
        return IGNORED, "notes in the margin"
    if column.kind == DATE:
        return DATE, ""
    # `ID (mm)` is an inner diameter.
    is_label = _LABEL.fullmatch(name) is not None and not is_known(name.rpartition(" ")[2])
    seldom_repeats = distinct >= 3 and (
        distinct >= 0.9 * len(cells) or distinct > max(_MANY_LEVELS, len(cells) / 3)
    )
    if _MAY_COUNT.fullmatch(name):
        named_identifier = seldom_repeats and (column.kind == TEXT or _counts_rows(cells, name))
    else:
        named_identifier = seldom_repeats and (is_label or _COUNTER.fullmatch(name) is not None)
    if keeps_books(name, column) and not (named_identifier and name.startswith("run")):
        return IGNORED, BOOKKEEPING
    if column.kind == NUMBER:
        if column.unit or (cells != np.floor(cells)).any():
            return NUMBER, ""
        if named_identifier:
            return IGNORED, IDENTIFIER
        return (CATEGORY, "named like a label") if is_label and not seldom_repeats else (NUMBER, "")
    if _is_free_text(name, column):
        return IGNORED, "free text"
    if named_identifier or _never_repeats(column.labels, len(cells)):
        return IGNORED, IDENTIFIER
    return CATEGORY, ""


def _counts_rows(values: Array, name: str) -> bool:
    """Say whether whole numbers count up, fill their range without repeats, or are long codes."""
    steps = np.diff(values)
    if np.mean(np.abs(steps) == 1) >= 0.5:
        return True
    distinct = len(np.unique(values))
    if distinct < 0.98 * len(values):
        return bool(name == "id" and (values.min() >= 1000 or (steps >= 0).all()))
    dense = np.ptp(values) < 2 * distinct
    return bool(name == "id" or dense or (steps > 0).all() or values.min() >= 10_000)


def _is_free_text(name: str, column: Column) -> bool:
    levels, counts = column.labels, column.label_counts()
    sample = levels[:: max(1, len(levels) // 200)]
    words = np.mean([sum(word.strip(".,;:!?").isalpha() for word in s.split()) for s in sample])
    if _REMARK.fullmatch(name):  # unless it holds a few words over and over, as a category does
        common = counts[counts >= 3]
        rows = counts.sum() if words < 4 else len(column)  # sentences must fill the column too
        return bool(len(common) < 2 or common.sum() < 0.8 * rows)
    return bool(words >= 4 and (len(levels) > _MANY_LEVELS or len(levels) > 0.6 * counts.sum()))


def _never_repeats(levels: tuple[str, ...], rows: int) -> bool:
    """Say whether text names the rows. In a small table, ten ligands in ten rows do not."""
    if rows >= 30:
        return len(levels) >= 0.95 * rows
    stems = {re.sub(r"\d+", "0", level) for level in levels}
    return len(levels) == rows >= 5 and len(stems) == 1
