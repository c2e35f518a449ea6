"""What the workbook reader does not tell of a sheet, taken from the parts of its zip file."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import TypeAlias
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import ZipFile

from errband.tables.files.sources import pieces

Span: TypeAlias = tuple[tuple[int, int], tuple[int, int]]  # two corners, as (row, column) from 0
_ODS_CONTENT = "content.xml"

# A search that starts with a rare letter is many times faster. Tags may have a prefix.
_FORMULA = rb"f(?<=[<:]f)\b(?<!</f)([^<>]*+)>(?:[^<]*+</(?:\w+:)?f>)?+\s*+"
_VALUE = rb"<(?:\w+:)?v>"
_NO_VALUE = rb"</(?:\w+:)?c>|<(?:\w+:)?v ?(?:/>|></)"
_RESULT = re.compile(rb'r="([A-Z]+)\d+"[^<>]*>\s*<(?:\w+:)?%b%b(?!0?<)' % (_FORMULA, _VALUE))
_PLACE = re.compile(rb'\b(?:r="|ref="\w+:)([A-Z]{1,3})(\d{1,7})"')


def uncalculated_cells(archive: ZipFile, sheet: str) -> dict[int, list[range]]:
    """Return, for each column of an xlsx sheet, the rows of the formulas that have no result.

    A library that cannot calculate saves no value, or saves 0 and asks for a calculation on
    loading. Such a 0 is believed only if another formula of its column has another result.
    """
    path = _sheet_path(archive, sheet)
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


def _sheet_path(archive: ZipFile, sheet: str) -> str | None:
    """Find the part that holds a sheet, if the workbook is an xlsx file."""
    paths = {path.casefold(): path for path in archive.namelist()}
    book, links = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
    if not {book, links} <= set(paths.values()):
        return None
    targets = {link.get("Id", ""): link for link in ElementTree.fromstring(archive.read(links))}
    entries = ElementTree.fromstring(archive.read(book)).iterfind(".//{*}sheet")
    named = (entry for entry in entries if entry.get("name") == sheet)
    keys = [key for entry in named for name, key in entry.items() if name.endswith("}id")]
    target = targets[keys[0]].get("Target", "") if keys and keys[0] in targets else ""
    return paths.get("xl/" + target.casefold().removeprefix("/").removeprefix("xl/"))


def is_ods(archive: ZipFile | None) -> bool:
    """Whether these are the parts of an OpenDocument file."""
    return archive is not None and _ODS_CONTENT in archive.namelist()


def ods_merged_cells(archive: ZipFile, sheet: str) -> list[Span]:
    """Return the merged ranges of a sheet of an ods file."""
    content = archive.read(_ODS_CONTENT)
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
