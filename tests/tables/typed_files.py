"""Workbooks written out by hand, so that any part can be changed and no clock gets into them.

Each takes rows of text and numbers. The packed formats return their parts, for `packed` to zip.
"""

import io
import struct
import zipfile
from xml.sax.saxutils import escape

SHEET, STRINGS, CONTENT = "xl/worksheets/sheet1.xml", "xl/sharedStrings.xml", "content.xml"
_OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def packed(parts, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in parts.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return file.getvalue()


def xlsx_parts(rows, styles=()):
    """`styles` gives some columns' numbers a format: 1 for a date, and 2 for a duration."""
    strings, lines, styles = [], [], dict(styles)
    for number, row in enumerate(rows, 1):
        cells = []
        for at, cell in enumerate(row):
            place = f'r="{chr(65 + at)}{number}"'
            if isinstance(cell, str):
                cells.append(f'<c {place} t="s"><v>{len(strings)}</v></c>')
                strings.append(f"<si><t>{escape(cell)}</t></si>")
            else:
                cells.append(f'<c {place} s="{styles.get(at, 0)}"><v>{cell}</v></c>')
        lines.append(f'<row r="{number}">{"".join(cells)}</row>')
    formats = "".join(f'<xf numFmtId="{code}"/>' for code in (0, 22, 46))
    return _package("xml") | {
        "xl/workbook.xml": f'<workbook xmlns:r="{_OFFICE}"><workbookPr date1904="0"/><sheets>'
        '<sheet name="data" sheetId="1" state="visible" r:id="rId1"/></sheets></workbook>',
        "xl/styles.xml": f'<styleSheet><cellXfs count="3">{formats}</cellXfs></styleSheet>',
        STRINGS: f'<sst uniqueCount="{len(strings)}">{"".join(strings)}</sst>',
        SHEET: f'<worksheet><dimension ref="A1:C9"/><sheetData>{"".join(lines)}</sheetData>'
        '<mergeCells count="1"><mergeCell ref="A90:A91"/></mergeCells></worksheet>',
    }


def ods_parts(rows):
    def cell(value):
        start = '<table:table-cell table:number-columns-repeated="1" office:value-type='
        if isinstance(value, str):
            return f'{start}"string"><text:p>{escape(value)}</text:p></table:table-cell>'
        return f'{start}"float" office:value="{value}"/>'

    start = '<table:table-row table:number-rows-repeated="1">'
    lines = "".join(f"{start}{''.join(map(cell, row))}</table:table-row>" for row in rows)
    return {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        CONTENT: '<office:document-content><office:spreadsheet><table:table table:name="data">'
        f"{lines}</table:table></office:spreadsheet></office:document-content>",
    }


def xlsb_parts(rows, last_place=None, merged=()):
    """`last_place` moves the last row to start at another (row, column).

    Each of `merged` is a first and a last row, and a first and a last column.
    """

    def record(kind, data=b""):
        return seven_bits(kind) + seven_bits(len(data)) + data

    def text(value):
        data = value.encode("utf-16-le")
        return struct.pack("<I", len(data) // 2) + data

    sheet = record(0x81) + record(0x94, struct.pack("<4I", 0, len(rows), 0, 2)) + record(0x91)
    for (number, left), row in _placed(rows, last_place):
        sheet += record(0, struct.pack("<I13x", number))
        for at, cell in enumerate(row, left):
            kind, data = (6, text(cell)) if isinstance(cell, str) else (5, struct.pack("<d", cell))
            sheet += record(kind, struct.pack("<I4x", at) + data)
    sheet += record(0x92)
    if merged:
        ranges = b"".join(record(176, struct.pack("<4I", *each)) for each in merged)
        sheet += record(177, struct.pack("<I", len(merged))) + ranges + record(178)
    listed = record(0x9C, struct.pack("<II", 0, 1) + text("rId1") + text("data"))
    return _package("bin") | {
        "xl/workbook.bin": record(0x83) + listed + record(0x90) + record(0x84),
        "xl/worksheets/sheet1.bin": sheet + record(0x82),
    }


def xls(rows, last_place=None):
    def record(kind, data=b""):
        return struct.pack("<HH", kind, len(data)) + data

    def start(kind):
        return record(0x809, struct.pack("<HH12x", 0x600, kind))

    stream = start(5) + record(0x85, struct.pack("<I2xBx", 40, 4) + b"data") + record(10)
    stream += start(16) + record(0x200, struct.pack("<IIHH2x", 0, len(rows), 0, 3))
    for (number, left), row in _placed(rows, last_place):
        for at, cell in enumerate(row, left):
            place = struct.pack("<HH2x", number, at)
            if isinstance(cell, str):
                data = cell.encode("utf-16-le")
                stream += record(0x204, place + struct.pack("<HB", len(data) // 2, 1) + data)
            else:
                stream += record(0x203, place + struct.pack("<d", cell))
    return _compound_file(stream + record(10))


def seven_bits(number):
    """Write a whole number seven bits to a byte, as xlsb and Parquet do."""
    low, high = number & 127, number >> 7
    return bytes([low | 128]) + seven_bits(high) if high else bytes([low])


def _placed(rows, last_place):
    places = [(number, 0) for number in range(len(rows))]
    return zip([*places[:-1], last_place] if last_place else places, rows, strict=True)


def _package(suffix):
    def link(kind, target):
        return (
            f'<Relationships><Relationship Id="rId1" Type="{_OFFICE}/{kind}" '
            f'Target="{target}.{suffix}"/></Relationships>'
        )

    return {
        "[Content_Types].xml": "<Types/>",
        "_rels/.rels": link("officeDocument", "xl/workbook"),
        f"xl/_rels/workbook.{suffix}.rels": link("worksheet", "worksheets/sheet1"),
    }


def _compound_file(stream):
    """Wrap one stream: a header, a sector that chains the others, a directory and the data."""
    free, end, own = -1, -2, -3

    def entry(name, kind, child, first, size):
        title = name.encode("utf-16-le")
        fields = (title, len(title) + 2, kind, 1, free, free, child, first, size)
        return struct.pack("<64sHBB3i36xiQ", *fields)

    sectors = max(8, len(stream) // 512 + 1)  # a shorter stream would be stored another way
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack(
        "<16x5H6x10i", 62, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, 4096, end, 0, end, 0, 0
    )
    chain = struct.pack(f"<{sectors + 2}i", own, end, *range(3, sectors + 2), end)
    directory = entry("Root Entry", 5, 1, end, 0) + entry("Workbook", 2, free, 2, 512 * sectors)
    directory += 2 * struct.pack("<68x3i48x", free, free, free)
    tables = header.ljust(512, b"\xff") + chain.ljust(512, b"\xff")
    return tables + directory + stream.ljust(512 * sectors, b"\0")
