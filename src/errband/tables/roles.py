"""What part a column plays: a number, a category, a date, or none. The target has no say."""

import re

import numpy as np

from errband.tables.column import DATE, NUMBER, TEXT, Column
from errband.tables.names import UNNAMED
from errband.tables.options import CATEGORY, IGNORED
from errband.tables.units import is_known

CONSTANT, EMPTY = "constant", "empty"
_THINGS = (
    "sample|specimen|run|row|record|case|obs|observation|entry|exp|expt|experiment|reaction|rxn|"
    "test|trial|serial|sr|s|sl|item|order|patient|subject|participant|customer|invoice|line"
)
# A label whatever its values are: `ligand_id`, `ID`, `zip code`.
_LABEL = re.compile(r"(?:.* )?(?:id|uuid|guid|identifier|zip|zipcode|zip code|postcode)|id .*")
# A label only if it differs in nearly every row: `Run`, `Sample No.`, but not `Atomic number`.
_COUNTER = re.compile(
    rf"(?:(?:{_THINGS}|std) ?)?(?:no|nr|num|number|#|index|idx|order|name|label|code|key|id)"
    r"|sample|specimen|run|row|record|case|obs|observation|entry|exp|expt|experiment|"
    r"unnamed(?: \d+)?|level 0"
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
    name = _words(column.name)
    if re.fullmatch(rf"{UNNAMED}(?: \d+)?", name) and filled.mean() <= 0.25:
        return IGNORED, "notes in the margin"
    if column.kind == DATE:
        return DATE, ""
    # `ID (mm)` is an inner diameter.
    is_label = _LABEL.fullmatch(name) is not None and not is_known(name.rpartition(" ")[2])
    seldom_repeats = distinct >= 3 and (
        distinct >= 0.9 * len(cells) or distinct > max(_MANY_LEVELS, len(cells) / 3)
    )
    named_identifier = seldom_repeats and (is_label or _COUNTER.fullmatch(name) is not None)
    if column.kind == NUMBER:
        if column.unit or (cells != np.floor(cells)).any():
            return NUMBER, ""
        if named_identifier:
            return IGNORED, "row identifier"
        return (CATEGORY, "named like a label") if is_label else (NUMBER, "")
    if _is_free_text(name, column.labels, len(cells)):
        return IGNORED, "free text"
    if named_identifier or _never_repeats(column.labels, len(cells)):
        return IGNORED, "row identifier"
    return CATEGORY, ""


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+|#", spaced)).casefold()


def _is_free_text(name: str, levels: tuple[str, ...], rows: int) -> bool:
    if _REMARK.fullmatch(name):
        return True
    sample = levels[:: max(1, len(levels) // 200)]
    words = np.mean([sum(word.strip(".,;:!?").isalpha() for word in s.split()) for s in sample])
    return bool(words >= 4 and (len(levels) > _MANY_LEVELS or len(levels) > 0.6 * rows))


def _never_repeats(levels: tuple[str, ...], rows: int) -> bool:
    """Say whether text names the rows. In a small table, ten ligands in ten rows do not."""
    if rows >= 30:
        return len(levels) >= 0.95 * rows
    stems = {re.sub(r"\d+", "0", level) for level in levels}
    return len(levels) == rows >= 5 and len(stems) == 1
