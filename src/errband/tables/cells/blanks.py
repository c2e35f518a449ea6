"""The ways people write that a value is missing."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from errband.core.arrays import Floats
from errband.tables.cells.number_cells import parse_number
from errband.tables.names import fold, tidy

_SPREADSHEET_ERRORS = (
    "#N/A #NA #DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL! #SPILL! #CALC! "
    "#NV #WERT! #N/D #N/B #VALEUR!"
)
# Letter case matters among words: Na is sodium, and Nan is a name.
_AMONG_WORDS = frozenset(
    f"NA N/A n/a N.A. n.a. na NaN nan NULL null <NA> NaT \\N ? ?? - -- --- – — − . .. ... … "
    f"{_SPREADSHEET_ERRORS}".split()
)
_LONGEST_CODE = 5
_NO_NUMBER = "none nil missing unknown blank empty n.a n\\a -nan <null> (null) (blank) k.a. * / _"
_AMONG_NUMBERS = {"not available", "not applicable", "no data", *_NO_NUMBER.split()}
_AMONG_NUMBERS |= {word.casefold() for word in _AMONG_WORDS}


class Blanks:
    """Recognises the missing values of one column: the usual ones, and those the user declared."""

    def __init__(self, declared: Iterable[str] = (), column: str = "") -> None:
        words = set()
        for entry in declared:
            name, _, value = entry.rpartition("=")
            words.add(tidy(value if name and fold(name) == fold(column) else entry).casefold())
        self._words = frozenset(words)
        self.declares = bool(words)
        readings = (parse_number(word) for word in words)
        self.numbers = [
            reading.value(".") for reading in readings if reading and not reading.qualifier
        ]

    def among_numbers(self, label: str) -> bool:
        """Say whether a tidy label is a blank in a column of numbers or dates."""
        folded = label.casefold()
        return not label or folded in _AMONG_NUMBERS or folded in self._words

    def blanked(self, labels: Sequence[str], levels: Iterable[str] = ()) -> list[str]:
        """Replace the blanks among tidy labels of a text column by "". Known levels are kept."""
        blank = _AMONG_WORDS.difference(levels)
        if "+" in labels:  # the low and high settings of a designed experiment
            blank -= {"-", "−", "–", "--"}
        if not self.declares:
            return ["" if label in blank else label for label in labels]
        return ["" if label in blank or self._declared(label) else label for label in labels]

    def finds_none(self, labels: Iterable[str]) -> bool:
        """Say quickly that no label of a text column is a blank. False means that one may be."""
        return not self.declares and _AMONG_WORDS.isdisjoint(labels)

    def cleared(self, values: Floats) -> Floats:
        """Replace the declared codes among numbers by NaN."""
        return np.where(np.isin(values, self.numbers), np.nan, values) if self.numbers else values

    def _declared(self, label: str) -> bool:
        reading = parse_number(label) if self.numbers else None
        return label.casefold() in self._words or bool(reading and reading.point in self.numbers)


def find_na(labels: Collection[str]) -> str:
    """Return `NA` or `na` if it is among the labels. It is also North America, and Namibia."""
    return "NA" if "NA" in labels else "na" if "na" in labels else ""


def among_codes(labels: Iterable[str]) -> bool:
    """Say whether most labels are like `eu` or `APAC`, so that `NA` could be one of them."""
    words = (label for label in labels if label and label not in _AMONG_WORDS)
    codes = [len(word) <= (_LONGEST_CODE if word.isupper() else 2) for word in words]
    return 2 * sum(codes) > len(codes)
