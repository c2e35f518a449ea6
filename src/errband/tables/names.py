"""Column names: making them usable, and finding a column by a name spelled a little differently."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from errband.core.errors import ErrbandError, nearest_hint
from errband.core.options import reading_option

UNNAMED = "unnamed"
# A terminal's colour codes, control characters, and marks of no width.
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\0-\x08\x0e-\x1b\x7f\xad\ufeff\u200b\u200e\u200f\u2060]")
_ACCENT_PILE = re.compile(r"(?:[^\w\0-\x7f]|[\uff9e\uff9f]){100}")
_LISTED = 12


def tidy(text: str) -> str:
    """Remove what the eye cannot see: outer and repeated spaces, and how accents were composed."""
    if not text.isprintable():
        text = _INVISIBLE.sub("", text)
    if not text.isascii():
        text = normalised("NFC", text)
    return " ".join(text.split())


def unguarded(text: str) -> str:
    """Remove the apostrophe that keeps text from being run as a formula."""
    return text[1:] if text.startswith(("'-", "'+", "'=", "'@")) else text


def fold(name: str) -> str:
    """Reduce a name to what is left without letter case, spaces and underscores."""
    plain = re.sub(r"^#+ ?(?=[^#])", "", unguarded(tidy(name)))  # a header written as a comment
    return normalised("NFKC", plain).casefold().replace("_", "").replace(" ", "")


def name_words(name: str) -> str:
    """Return a column's name as lower-case words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+|#", spaced)).casefold()


def normalised(form: Literal["NFC", "NFKC"], text: str) -> str:
    """Normalise Unicode, unless accents are piled on a letter: they take quadratic time."""
    piled = len(text) > 1000 and _ACCENT_PILE.search(text)
    return text if piled else unicodedata.normalize(form, text)


def unique_names(headers: Sequence[str]) -> tuple[str, ...]:
    """Name the blank headers, and number the repeated ones: `mass`, `mass (2)`."""
    wanted = [tidy(header) or UNNAMED for header in headers]
    reserved, seen, names = set(wanted), Counter[str](), []
    for base in wanted:
        seen[base] += 1
        while seen[base] > 1 and f"{base} ({seen[base]})" in reserved:
            seen[base] += 1
        names.append(base if seen[base] == 1 else f"{base} ({seen[base]})")
    return tuple(names)


def match_names(wanted: Sequence[str], present: Sequence[str]) -> list[int | None]:
    """Find each wanted name: exactly, or else as the only one on each side that folds alike."""
    position = {name: index for index, name in enumerate(present)}
    found = [position.get(name) for name in wanted]
    if None not in found:
        return found
    taken = set(found)
    free: dict[str, list[int]] = {}
    for index, name in enumerate(present):
        if index not in taken:
            free.setdefault(fold(name), []).append(index)
    lost = {place: fold(wanted[place]) for place, index in enumerate(found) if index is None}
    claims = Counter(lost.values())
    for place, key in lost.items():
        if claims[key] == 1 and len(free.get(key, ())) == 1:
            found[place] = free[key][0]
    return found


def find_name(name: str, present: Sequence[str], source: str) -> int:
    """Return the position of a column that the user named, or say which ones there are."""
    (index,) = match_names([name], present)
    if index is None:
        hint = nearest_hint(name, present) or f" Its columns are {listing(present)}."
        raise ErrbandError(
            f"There is no column {name!r} in {source}.{hint}{encoding_hint(name, present)}"
        )
    return index


def encoding_hint(name: str, present: Sequence[str]) -> str:
    """Point to the option if a name may be lost because its file was decoded wrongly."""
    if name.isascii() or all(map(str.isascii, present)):
        return ""
    return f" If the file's letters look wrong, give {reading_option('encoding')}."


def quote(text: str) -> str:
    """Quote a user's text for a message, on one line and not too long."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def one_line(reason: object) -> str:
    """Return a library's reason for a message. It may quote any bytes from the file."""
    return tidy(str(reason))[:200].removesuffix(".") or type(reason).__name__


def listing(texts: Sequence[str], most: int = _LISTED) -> str:
    """Quote the first few of many texts, and count the rest."""
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(map(quote, texts[:most])) + rest
