"""What the user can say about a file, and what a model or an override expects of a column."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from errband.core.errors import ErrbandError
from errband.tables.column import DATE, NUMBER, TEXT
from errband.tables.limits import MAX_ROWS

CATEGORY, IGNORED = "category", "ignored"
KIND_OF_ROLE = {NUMBER: NUMBER, CATEGORY: TEXT, DATE: DATE, IGNORED: TEXT}
DECIMAL_MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}
DATE_ORDERS = ("dmy", "mdy", "ymd")
FRACTION, POINTS = "fraction", "points"
CENSORED = ("limit", "blank")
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

    def __post_init__(self) -> None:
        check_choice("decimal", self.decimal, DECIMAL_MARKS)
        check_choice("date_order", self.date_order, DATE_ORDERS)
        check_choice("censored", self.censored, CENSORED)
        check_choice("percent", self.percent, (FRACTION, POINTS))
        if self.header_row is not None and not 0 <= self.header_row <= MAX_ROWS:
            raise ErrbandError(
                f"The header row is counted from 1 to {MAX_ROWS:,}, and 0 means that there is none."
            )
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise ErrbandError(
                f"The separator must be one character, 'tab' or 'space', not {self.separator!r}."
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


def declared_missing(
    missing: str | float | Iterable[str | float], earlier: tuple[str, ...]
) -> tuple[str, ...]:
    """Join the values declared missing now to those declared earlier, as in training."""
    values = [missing] if isinstance(missing, str | int | float) else missing
    return tuple(dict.fromkeys([*earlier, *map(str, values)]))


def check_choice(name: str, value: str | None, choices: Iterable[str]) -> None:
    """Refuse a value that is not among the choices."""
    if value is not None and value not in choices:
        raise ErrbandError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def expected_of_roles(roles: Mapping[str, str]) -> dict[str, Expected]:
    """Turn the user's overrides into expectations."""
    for name, role in roles.items():
        check_choice(f"The role of {name!r}", role, KIND_OF_ROLE)
    return {name: Expected(KIND_OF_ROLE[role]) for name, role in roles.items()}
