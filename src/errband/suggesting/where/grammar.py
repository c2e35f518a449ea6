"""The grammar of a limit, with one method for each of its rules.

either      both {"or" both}
both        negation {"and" negation}
negation    "not" negation | comparison
comparison  category ("==" | "!=") level | category ["not"] "in" "(" level {"," level} ")"
            | sum {("<" | "<=" | ...) sum} | sum ["not"] "in" "(" sum {"," sum} ")"
sum         product {("+" | "-") product}
product     power {("*" | "/") power}
power       "-" power | atom ["^" power]
atom        number | column | function "(" sum {"," sum} ")" | "(" either ")"
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeAlias, TypeVar

import numpy as np

from errband.core.errors import ErrbandError
from errband.suggesting.where import terms
from errband.suggesting.where.scanner import Scanner, Vocabulary
from errband.suggesting.where.terms import Amount, Test
from errband.tables.column import TEXT, Column

Term: TypeAlias = Amount | Test
Item = TypeVar("Item")
MOST_DEPTH = 30
_COMPARISONS = {
    "<=": np.less_equal,
    "≤": np.less_equal,
    ">=": np.greater_equal,
    "≥": np.greater_equal,
    "==": np.equal,
    "=": np.equal,
    "!=": np.not_equal,
    "≠": np.not_equal,
    "<>": np.not_equal,
    "<": np.less,
    ">": np.greater,
}
_OF_ONE = {"abs": np.abs, "sqrt": np.sqrt, "exp": np.exp, "ln": np.log, "log10": np.log10}
_OF_SEVERAL = {"min": np.minimum, "max": np.maximum}
_PLUS_MINUS, _TIMES_OVER = ("+", "-", "−"), ("*", "/")


class Parser:
    """Reads one limit. Of `columns` it uses the names, kinds, units and levels."""

    def __init__(self, text: str, columns: Sequence[Column]) -> None:
        self._scanner, self._depth = Scanner(text), 0
        self._columns = {column.name: column for column in columns}
        self._names = Vocabulary(self._columns, short_forms=True)

    def parse(self) -> Test:
        """Read the whole text."""
        term = self._either()
        if self._scanner.rest:
            raise self._scanner.lacking("a sign, 'and' or 'or'")
        if not (test := _as_test(term)).names:
            raise ErrbandError("it names no column. Put a name that is a number in quotes")
        return test

    def _either(self) -> Term:
        found, _ = self._series(self._both, "or")
        return found[0] if len(found) == 1 else terms.any_of(list(map(_as_test, found)))

    def _both(self) -> Term:
        found, _ = self._series(self._negation, "and")
        return found[0] if len(found) == 1 else terms.all_of(list(map(_as_test, found)))

    def _negation(self) -> Term:
        start = self._scanner.rest
        name = self._column_name()
        if name and self._columns[name].kind == TEXT:
            return self._level_comparison(self._columns[name])
        self._scanner.rest = start
        if name or not self._scanner.sign("not"):
            return self._comparison()
        with self._deeper():
            return terms.negated(_as_test(self._negation()))

    def _comparison(self) -> Term:
        found, signs = self._series(self._sum, *_COMPARISONS)
        if signs:  # a chain, such as 20 <= temp < 80
            amounts, holds = list(map(_as_amount, found)), map(_COMPARISONS.__getitem__, signs)
            return terms.all_of(list(map(terms.compared, amounts, holds, amounts[1:])))
        if not (sign := self._membership()):
            return found[0]
        amount, options = _as_amount(found[0]), map(_as_amount, self._listed(self._sum))
        test = terms.any_of([terms.compared(amount, np.equal, option) for option in options])
        return test if sign == "in" else terms.negated(test)

    def _level_comparison(self, column: Column) -> Test:
        scanner, levels = self._scanner, Vocabulary([*column.labels, ""])
        what = f"{column.name!r} level"

        def level() -> str:
            if (found := scanner.name(levels, what)) is None:
                raise scanner.unknown(levels, what)
            return found

        if sign := self._membership():
            test = terms.has_level(column.name, set(self._listed(level)))
        elif not (sign := scanner.sign("==", "=", "!=", "≠", "<>")):
            raise scanner.lacking(f"{column.name!r} is a category, so '==', '!=' or 'in'")
        elif other := self._other_category(levels):
            test = terms.same_level(column.name, other)
        else:
            test = terms.has_level(column.name, {level()})
        return test if sign in ("in", "==", "=") else terms.negated(test)

    def _other_category(self, levels: Vocabulary) -> str | None:
        """Take the name of a category, unless it is also a level."""
        start = self._scanner.rest
        try:
            name = self._column_name()
        except ErrbandError:  # a level in quotes
            return None
        if name and self._columns[name].kind == TEXT and levels.find(name) is None:
            return name
        self._scanner.rest = start
        return None

    def _sum(self) -> Term:
        found, signs = self._series(self._product, *_PLUS_MINUS)
        return terms.added(list(map(_as_amount, found)), signs) if signs else found[0]

    def _product(self) -> Term:
        found, signs = self._series(self._power, *_TIMES_OVER)
        return terms.multiplied(list(map(_as_amount, found)), signs) if signs else found[0]

    def _power(self) -> Term:
        with self._deeper():
            if sign := self._scanner.sign(*_PLUS_MINUS):
                amount = _as_amount(self._power())
                return amount if sign == "+" else terms.applied(np.negative, amount)
            base = self._atom()
            if not self._scanner.sign("^", "**"):
                return base
            return terms.folded([_as_amount(base), _as_amount(self._power())], [np.power])

    def _atom(self) -> Term:
        scanner = self._scanner
        word, bracket, _ = scanner.rest.lower().partition("(")
        called = bracket and word in _OF_ONE | _OF_SEVERAL
        if name := self._column_name(longer_than=len(word) if called else 0):
            if self._columns[name].kind == TEXT:
                raise ErrbandError(f"{name!r} is a category, and no number")
            return terms.column_amount(self._columns[name])
        if function := scanner.sign(*_OF_ONE, *_OF_SEVERAL):
            return _called(function, list(map(_as_amount, self._listed(self._sum))))
        if number := scanner.number():
            return number
        if not scanner.sign("("):
            raise scanner.unknown(self._names, "column")
        inner = self._either()
        scanner.expect(")")
        return inner

    def _column_name(self, longer_than: int = 0) -> str | None:
        """Take a column's name. A bare 400 is a number, even if a column is called so."""
        longer_than = max(longer_than, self._scanner.number_length())
        return self._scanner.name(self._names, "column", longer_than)

    def _membership(self) -> str:
        """Take "in" or "not in", and return its first word."""
        if (sign := self._scanner.sign("in", "not")) == "not":
            self._scanner.expect("in")
        return sign

    def _listed(self, item: Callable[[], Item]) -> list[Item]:
        opening = self._scanner.expect("(", "[")
        items, _ = self._series(item, ",")
        self._scanner.expect(")" if opening == "(" else "]")
        return items

    def _series(self, item: Callable[[], Item], *signs: str) -> tuple[list[Item], list[str]]:
        """Read items for as long as one of the signs stands between them."""
        items, between = [item()], []
        while sign := self._scanner.sign(*signs):
            between.append(sign)
            items.append(item())
        return items, between

    @contextmanager
    def _deeper(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > MOST_DEPTH:
            raise ErrbandError(f"it is nested more than {MOST_DEPTH} deep")
        yield
        self._depth -= 1


def _called(function: str, amounts: list[Amount]) -> Amount:
    if function in _OF_SEVERAL:
        amounts, unit = terms.in_one_unit(amounts)
        return terms.folded(amounts, [_OF_SEVERAL[function]] * (len(amounts) - 1), unit)
    if len(amounts) > 1:
        raise ErrbandError(f"{function} takes one number")
    return terms.applied(_OF_ONE[function], amounts[0], keeps_unit=function == "abs")


def _as_amount(term: Term) -> Amount:
    """Count a test as 1 or 0, so that `(A > 0) + (B > 0) <= 1` means one of them at most."""
    return term if isinstance(term, Amount) else terms.counted(term)


def _as_test(term: Term) -> Test:
    if isinstance(term, Test):
        return term
    if len(term.names) != 1:
        raise ErrbandError("each of its parts must be a comparison, such as temp <= 60")
    return terms.is_yes(term)
