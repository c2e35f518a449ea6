"""What the user can say about a file, and what a model or an override expects of a column."""

import codecs
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from errband.core.errors import ErrbandError
from errband.core.options import check_choice, option
from errband.tables.column import DATE, NUMBER, TEXT
from errband.tables.limits import MAX_ROWS

CATEGORY, IGNORED = "category", "ignored"
KIND_OF_ROLE = {NUMBER: NUMBER, CATEGORY: TEXT, DATE: DATE, IGNORED: TEXT}
DECIMAL_MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}
DATE_ORDERS = ("dmy", "mdy", "ymd")
FRACTION, POINTS = "fraction", "points"
_CHOICES: dict[str, Collection[str]] = {
    "decimal": DECIMAL_MARKS,
    "date_order": DATE_ORDERS,
    "censored": ("limit", "blank"),
    "percent": (FRACTION, POINTS),
}
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class ReadOptions:
    """The options of `read_table`, checked. None leaves the choice to the reader."""

    sheet: str | int | None = None
    separator: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    decimal: str | None = None
    date_order: str | None = None
    missing: tuple[str, ...] = ()
    censored: str | None = None
    percent: str | None = None
    limit: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) is not None:
                check_choice(option(name), value, choices)
        if self.encoding is not None and not _is_for_files(self.encoding):
            raise ErrbandError(f"There is no encoding {self.encoding!r}. Try utf-8 or cp1252.")
        if self.header_row is not None and not 0 <= self.header_row <= MAX_ROWS:
            raise ErrbandError(
                f"{option('header_row')} counts from 1 to {MAX_ROWS:,}, and 0 means no header."
            )
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise ErrbandError(
                f"{option('separator')} must be one character, 'tab' or 'space', not "
                f"{self.separator!r}."
            )

    @property
    def delimiter(self) -> str | None:
        """The separator as a character. A space stands for any run of white space."""
        return _SEPARATOR_NAMES.get(self.separator or "", self.separator)


@dataclass(frozen=True)
class Expected:
    """What a column should hold. The unit and the range, which break ties, come from training."""

    kind: str
    unit: str | None = None
    low: float = float("nan")
    high: float = float("nan")
    date_order: str = ""
    levels: tuple[str, ...] = ()
    is_target: bool = False
    offset: float | None = None

    @property
    def trained(self) -> bool:
        """Whether this describes a column of numbers or dates that a model has learnt from."""
        return self.unit is not None


def declared_missing(
    missing: str | float | Iterable[str | float], earlier: tuple[str, ...]
) -> tuple[str, ...]:
    """Join the values declared missing now to those declared earlier, as in training."""
    return tuple(dict.fromkeys([*earlier, *as_entries(missing)]))


def as_entries(given: Any) -> tuple[str, ...]:
    """Write an option's one value, its list of values or its dict as `[COLUMN=]VALUE` entries."""
    if isinstance(given, Mapping):
        return tuple(f"{name}={value}" for name, value in given.items())
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return () if given is None else tuple(map(str, given if several else [given]))


def _is_for_files(encoding: str) -> bool:
    """Some codecs are for host names, and some can give half of a surrogate pair."""
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        return False
    return not re.search("idna|punycode|utf-7|escape", codecs.lookup(encoding).name)


def expected_of_roles(roles: Mapping[str, str]) -> dict[str, Expected]:
    """Turn the user's overrides into expectations."""
    for name, role in roles.items():
        check_choice(f"The role of {name!r}", role, KIND_OF_ROLE)
    return {name: Expected(KIND_OF_ROLE[role]) for name, role in roles.items()}
