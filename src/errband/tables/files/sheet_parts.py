"""What the workbook reader does not tell of a sheet, taken from the parts of its zip file."""

import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from typing import TypeAlias
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import ZipFile

from errband.tables.files.sources import pieces

Span: TypeAlias = tuple[tuple[int, int], tuple[int, int]]  # two corners, as (row, column) from 0
ODS_CONTENT = "content.xml"

# A search that starts with a rare letter is many times faster. Tags may have a prefix.
_FORMULA = rb"f(?<=[<:]f)\b(?<!</f)([^<>]*+)>(?:[^<]*+</(?:\w+:)?f>)?+\s*+"
_VALUE = rb"<(?:\w+:)?v>"
_NO_VALUE = rb"</(?:\w+:)?c>|<(?:\w+:)?v ?(?:/>|></)"
_RESULT = re.compile(rb'r="([A-Z]+)\d+"[^<>]*>\s*<(?:\w+:)?%b%b(?!0?<)' % (_FORMULA, _VALUE))
_PLACE = re.compile(rb'\b(?:r="|ref="\w+:)([A-Z]{1,3})(\d{1,7})"')
# The records BrtBeginMergeCells, BrtMergeCell and BrtEndMergeCells of [MS-XLSB].
_XLSB_MERGED = re.compile(rb"\xb1\x01\x04.{4}((?:\xb0\x01\x10.{16})++)\xb2\x01\x00", re.DOTALL)


def merged_cells(archive: ZipFile, sheet: str) -> list[Span]:
    """Return the merged ranges of a sheet of an ods or xlsb file."""
    if ODS_CONTENT in archive.namelist():
        return _ods_merged(archive, sheet)
    path = _sheet_path(archive, sheet, "bin")
    found = _XLSB_MERGED.search(archive.read(path)) if path else None
    records = struct.iter_unpack("<3x4I", found[1] if found else b"")
    return [((top, left), (bottom, right)) for top, bottom, left, right in records]


def uncalculated_cells(archive: ZipFile, sheet: str) -> dict[int, list[range]]:
    """Return, for each column of an xlsx sheet, the rows of the formulas that have no result.

    A library that cannot calculate saves no value, or saves 0 and asks for a calculation on
    loading. Such a 0 is believed only if another formula of its column has another result.
    """
    path = _sheet_path(archive, sheet, "xml")
    if path is None:
        return {}
    asks = re.search(rb'fullCalcOnLoad="(?:1|true)"', archive.read("xl/workbook.xml"))
    zero = rb"|%b(0)<" % _VALUE if asks else b"()"
    lacking, zeros = defaultdict[bytes, list[range]](list), defaultdict[bytes, list[range]](list)
    for text in _whole_rows(archive, path):
        for formula in re.finditer(_FORMULA + b"(?:%b)" % (_NO_VALUE + zero), text):
            inside = text.rfind(b"<", 0, formula.start())
            cell = text[text.rfind(b"<", 0, inside) : inside]
            places = _PLACE.findall(cell + formula[1] * (b'"array"' in formula[1]))
            if places and (formula[2] or b't="str"' not in cell):  # "" is a result of text
                rows = range(int(places[0][1]) - 1, int(places[-1][1]))
                for letters in {place[0] for place in places}:
                    (zeros if formula[2] else lacking)[letters].append(rows)
    results = (found for text in _whole_rows(archive, path) for found in _RESULT.finditer(text))
    while zeros and (result := next(results, None)):
        zeros.pop(result[1], None)
    return {_column(letters): lacking[letters] + zeros[letters] for letters in {*lacking, *zeros}}


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1])) - 1


def _whole_rows(archive: ZipFile, path: str) -> Iterator[bytes]:
    """Read a sheet in pieces that split no row. Reading to its end also tests its checksum."""
    held: list[bytes] = []
    with archive.open(path) as file:
        for piece in pieces(file):
            rows, end, rest = piece.rpartition(b"row>")
            if end:
                yield b"".join([*held, rows])
                held.clear()
            held.append(rest)


def _sheet_path(archive: ZipFile, sheet: str, suffix: str) -> str | None:
    """Find the part that holds a sheet, if the workbook's parts end in `suffix`."""
    paths = {path.casefold(): path for path in archive.namelist()}
    book, links = f"xl/workbook.{suffix}", f"xl/_rels/workbook.{suffix}.rels"
    if not {book, links} <= set(paths.values()):
        return None
    listed = archive.read(book)
    targets = {link.get("Id", ""): link for link in ElementTree.fromstring(archive.read(links))}
    if suffix == "bin":  # a sheet's record ends with its link and its name
        keys = [key for key in targets if _wide(key) + _wide(sheet) in listed]
    else:
        entries = ElementTree.fromstring(listed).iterfind(".//{*}sheet")
        named = (entry for entry in entries if entry.get("name") == sheet)
        keys = [key for entry in named for name, key in entry.items() if name.endswith("}id")]
    target = targets[keys[0]].get("Target", "") if keys and keys[0] in targets else ""
    return paths.get("xl/" + target.casefold().removeprefix("/").removeprefix("xl/"))


def _wide(text: str) -> bytes:
    data = text.encode("utf-16-le")
    return struct.pack("<I", len(data) // 2) + data


def _ods_merged(archive: ZipFile, sheet: str) -> list[Span]:
    content = archive.read(ODS_CONTENT)
    merged: list[Span] = []
    wanted, row, next_row, column = False, 0, 0, 0

    def start(tag: str, about: dict[str, str]) -> None:
        nonlocal wanted, row, next_row, column
        if tag == "table:table":
            wanted, next_row = about.get("table:name") == sheet, 0
        elif tag == "table:table-row":
            row, column = next_row, 0
            next_row += int(about.get("table:number-rows-repeated", 1))
        elif wanted and tag.endswith("table-cell"):
            if height := about.get("table:number-rows-spanned"):
                width = int(about.get("table:number-columns-spanned", 1))
                merged.append(((row, column), (row + int(height) - 1, column + width - 1)))
            column += int(about.get("table:number-columns-repeated", 1))

    if re.search(rb'rows-spanned="(?!1")', content):
        parser = expat.ParserCreate()
        parser.StartElementHandler = start
        parser.Parse(content, True)
    return merged
