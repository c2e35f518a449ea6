"""Reading the words of a limit: signs, numbers, and the names of columns and of levels.

Names can hold spaces and signs, as `Temp (°C)` and `1,4-dioxane` do. So the text is not cut into
tokens beforehand. Wherever a name may stand, the longest known one is taken.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date

from errband.core.errors import ErrbandError, nearest_hint
from errband.suggesting.where.terms import Amount, constant
from errband.tables.cells import units
from errband.tables.column import DATE
from errband.tables.names import fold, listing, quote, tidy

_QUOTED = re.compile(r"\"([^\"]*)\"|'([^']*)'|`([^`]*)`|“([^”]*)”")
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?![\w.])")
_NUMBER = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_UNIT = re.compile(r" ?(?!in\b)((?:[^\W\d]|[°º%‰])+(?:/[^\W\d]+)?)")
_WORD = re.compile(r"[^\s()\[\],<>=!≤≥≠+*/^]+")
_IN_BRACKETS = re.compile(r"\s*[(\[][^()\[\]]*[)\]]$")
_EPOCH = date(1970, 1, 1)


class Vocabulary:
    """Names, found as they are or else whatever their case, spaces and unit in brackets."""

    def __init__(self, names: Iterable[str], short_forms: bool = False) -> None:
        self.names = list(dict.fromkeys(names))
        self._exact = set(self.names)
        self._folded: dict[str, str] = {}
        self.longest = max(map(len, self.names), default=0)
        short = [fold(_IN_BRACKETS.sub("", name)) for name in self.names] if short_forms else []
        for keys in (short, [fold(name) for name in self.names]):
            counts = Counter(keys)
            pairs = zip(keys, self.names, strict=False)
            self._folded |= {key: name for key, name in pairs if key and counts[key] == 1}

    def find(self, text: str) -> str | None:
        """Return the name that `text` stands for, if there is just one."""
        return text if text in self._exact else self._folded.get(fold(text))

    def unknown(self, text: str, what: str) -> ErrbandError:
        """Return the error for a name that is not here."""
        hint = nearest_hint(text, self.names) or f" There are {listing(self.names)}"
        return ErrbandError(f"there is no {what} {quote(text)}.{hint}")


class Scanner:
    """A place in a text. Each method moves past what it returns."""

    def __init__(self, text: str) -> None:
        self.rest = tidy(text)

    def sign(self, *signs: str) -> str:
        """Take the first of these signs or keywords that stands here, or return ""."""
        for sign in signs:
            whole = not sign.isalpha() or self._ends_word(len(sign))
            if self.rest[: len(sign)].lower() == sign and whole:
                self._skip(len(sign))
                return sign
        return ""

    def expect(self, *signs: str) -> str:
        """Take one of these signs, or stop."""
        if not (sign := self.sign(*signs)):
            raise self.lacking(repr(signs[0]))
        return sign

    def lacking(self, what: str) -> ErrbandError:
        """Return the error for something that should have come next."""
        place = f"before {quote(self.rest)}" if self.rest else "at the end"
        return ErrbandError(f"{what} is needed {place}")

    def name(self, known: Vocabulary, what: str, longer_than: int = 0) -> str | None:
        """Take the longest known name, or one in quotes."""
        if match := _QUOTED.match(self.rest):
            text = match[match.lastindex or 0].strip()
            if (found := known.find(text)) is None:
                raise known.unknown(text, what)
            self._skip(match.end())
            return found
        for end in self._word_ends(longer_than, 2 * known.longest + 2):
            if (found := known.find(self.rest[:end])) is not None:
                self._skip(end)
                return found
        return None

    def unknown(self, known: Vocabulary, what: str) -> ErrbandError:
        """Return the error for the word that stands where a name should."""
        if self.rest[:1] in tuple("\"'`“"):
            return ErrbandError(f"the quote before {quote(self.rest[1:])} is not closed")
        word = _WORD.match(self.rest)
        return known.unknown(word[0], what) if word else self.lacking(f"a {what}")

    def number_length(self) -> int:
        """Count the characters of the number that stands here, without taking it."""
        match = _DATE.match(self.rest) or _NUMBER.match(self.rest)
        return match.end() if match else 0

    def number(self) -> Amount | None:
        """Take a date, a number with any unit, TRUE or FALSE."""
        if word := self.sign("true", "false"):
            return constant(word == "true")
        text = self.rest[: self.number_length()]
        if not text:
            return None
        if _DATE.fullmatch(text):
            self._skip(len(text))
            try:
                return constant((date.fromisoformat(text) - _EPOCH).days, DATE)
            except ValueError:
                raise ErrbandError(f"{text} is no date") from None
        match = _UNIT.match(self.rest, len(text))
        if match and units.is_known(unit := units.normal_unit(match[1])):
            self._skip(match.end())
            return constant(float(text) / (100 if unit == units.PERCENT else 1), unit)
        self._skip(len(text))
        return constant(float(text))

    def _word_ends(self, shortest: int, longest: int) -> Iterator[int]:
        ends = range(min(len(self.rest), longest), shortest, -1)
        return (end for end in ends if self.rest[end - 1] != " " and self._ends_word(end))

    def _ends_word(self, end: int) -> bool:
        return not re.fullmatch(r"\w\w", self.rest[end - 1 : end + 1])

    def _skip(self, count: int) -> None:
        self.rest = self.rest[count:].lstrip()
