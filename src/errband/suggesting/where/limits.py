"""All the limits that a user has set, as one test of a table's rows."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np

from errband.core.arrays import Bools, Floats
from errband.core.errors import ErrbandError
from errband.core.options import option
from errband.suggesting.where.grammar import Parser
from errband.suggesting.where.terms import Test
from errband.tables.column import Column
from errband.tables.names import listing, quote
from errband.tables.table import Table

Where: TypeAlias = str | Sequence[str] | None
MOST_LIMITS, MOST_CHARACTERS = 100, 2000


@dataclass(frozen=True)
class Limit:
    """A test that every row must pass, and the text of which it is the whole or a part."""

    text: str
    test: Test


@dataclass(frozen=True)
class Limits:
    """Tests that must all hold. There may be none."""

    parts: tuple[Limit, ...] = ()

    @classmethod
    def of(cls, where: Where, columns: Sequence[Column]) -> Self:
        """Parse texts about these columns. A category's labels are the levels that may be named."""
        parts = []
        for text in _texts(where):
            with _reading(text):
                if len(text) > MOST_CHARACTERS:
                    raise ErrbandError(f"it is longer than {MOST_CHARACTERS:,} characters")
                test = Parser(text, columns).parse()
            parts += [Limit(text, part) for part in test.parts or [test]]
        return cls(tuple(parts))

    def __bool__(self) -> bool:
        return bool(self.parts)

    def among(self, names: Collection[str]) -> Self:
        """Keep the limits that need no columns but these."""
        return replace(self, parts=tuple(p for p in self.parts if p.test.names.issubset(names)))

    def shortfall(self, table: Table) -> Floats:
        """Return how far each row is from being allowed, which is 0 if it is."""
        total = np.zeros(len(table))
        for part in self.parts:
            with _reading(part.text):
                total += part.test.distances(table)[0]
        return total

    def allows(self, table: Table) -> Bools:
        """Mark the rows that pass every test."""
        return self.shortfall(table) == 0

    def nothing_left(self, table: Table, rows: str) -> ErrbandError:
        """Return the error for a table in which no row passes, which names the limit to blame."""
        alone = (p.text for p in self.parts if not Limits((p,)).allows(table).any())
        blamed = list(dict.fromkeys(alone))[:1] or list(dict.fromkeys(p.text for p in self.parts))
        together = " together" * (len(blamed) > 1)
        return ErrbandError(
            f"Nothing is left to choose from: no {rows} meets {option('where')} "
            f"{listing(blamed)}{together}. Loosen the limits, or offer other values."
        )


def _texts(where: Where) -> Sequence[str]:
    texts = [where] if isinstance(where, str) else [] if where is None else where
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
        raise ErrbandError("where must be a text such as 'temp <= 60', or a list of them.")
    if len(texts) > MOST_LIMITS:
        raise ErrbandError(f"Give {option('where')} at most {MOST_LIMITS} times.")
    return texts


@contextmanager
def _reading(text: str) -> Iterator[None]:
    """Say which limit an error is in. Arithmetic that fails gives NaN, which passes no test."""
    try:
        with np.errstate(all="ignore"):
            yield
    except ErrbandError as error:
        stop = "." * (not str(error).endswith("?"))
        raise ErrbandError(f"In {option('where')} {quote(text)}, {error}{stop}") from None
