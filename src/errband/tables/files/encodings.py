"""The encoding of a text file: its byte-order mark, else UTF-8, else a code page."""

import codecs
import re
from collections.abc import Sequence
from typing import IO

from errband.core.errors import ErrbandError
from errband.core.progress import notice
from errband.tables.files.sources import check_lines, pieces

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_OTHERS = ("cp1250", "cp1251", "cp1253", "cp1254", "cp932", "gb18030", "cp949", "cp950", "cp850")


def choose_encoding(file: IO[bytes], name: str, given: str | None, known: Sequence[str]) -> str:
    """Return an encoding that decodes the whole file. `known` holds names that it should show."""
    file.seek(0)
    start = file.read(4096)
    marked = next((encoding for mark, encoding in _MARKS.items() if start.startswith(mark)), None)
    if stated := given or marked or _unmarked_utf16(start):
        if not _is_for_text_files(stated):
            raise ErrbandError(f"There is no encoding {stated!r}. Try utf-8 or cp1252.")
        if (line := _first_bad_line(file, name, stated)) is not None:
            raise ErrbandError(
                f"Cannot read {name}: line {line:,} is not {stated} text. Give its --encoding."
            )
        return stated
    if _first_bad_line(file, name, "utf-8") is None:
        _refuse_binary(start, name)
        return "utf-8"
    _refuse_binary(start, name)
    # Latin-1 decodes anything, so one of these always fits.
    western = ["mac-roman"] if _looks_like_mac(start) else ["cp1252", "latin-1"]
    foreign = [each for each in known if not each.isascii()]
    showing = [
        each
        for each in (*western, *_OTHERS)
        if any(word in start.decode(each, "replace") for word in foreign)
    ]
    encoding = next(each for each in showing + western if _first_bad_line(file, name, each) is None)
    notice(
        f"{name} is not UTF-8 and is read as {encoding}. If letters look wrong, give --encoding."
    )
    return encoding


def _is_for_text_files(encoding: str) -> bool:
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        return False
    return codecs.lookup(encoding).name not in ("idna", "punycode")  # these are for host names


def _first_bad_line(file: IO[bytes], name: str, encoding: str) -> int | None:
    decoder = codecs.getincrementaldecoder(encoding)()
    done = 0
    try:
        for piece in check_lines(pieces(file), name):
            text = decoder.decode(piece)
            if encoding != "utf-8":
                text.encode()  # UTF-7 and the escape codecs can give half of a surrogate pair
            done += len(piece)
        decoder.decode(b"", final=True).encode()
    except UnicodeError as error:
        left, line = done + getattr(error, "start", 0), 1
        for piece in pieces(file):
            line, left = line + piece[:left].count(b"\n"), left - len(piece)
            if left <= 0:
                break
        return line
    return None


def _unmarked_utf16(start: bytes) -> str | None:
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) < len(start) / 4 or min(even, odd) >= len(start) / 20:
        return None
    return "utf-16-le" if odd > even else "utf-16-be"


def _looks_like_mac(start: bytes) -> bool:
    """Spot Mac OS accents and degrees, which cp1252 would show as symbols inside words."""
    mac = re.findall(rb"[A-Za-z][\x81-\x84\x86-\x90\x9a\x9f][a-z]|\xa1[CF]\b", start)
    return len(mac) > len(re.findall(rb"[\xe0-\xfc\xb0]", start))


def _refuse_binary(start: bytes, name: str) -> None:
    controls = len(re.findall(rb"[\x00-\x08\x0e-\x19]", start))
    if controls > max(1, len(start) / 100):
        raise ErrbandError(f"Cannot read {name}: it is not text. Save the table as CSV or xlsx.")
