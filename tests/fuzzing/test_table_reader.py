"""Any file, with any options, gives a finite matrix and an output, or one line of refusal."""

import bz2
import gzip
import io
import lzma
import random
import re
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pyarrow as arrow
import pyarrow.parquet
import pytest
from hypothesis import strategies as st
from tables import typed_files

from errband import ErrbandError, read_table
from errband.tables import limits
from errband.tables.columns.leaks import warn_about
from errband.tables.columns.schema import infer_schema
from errband.tables.output.writing import write_table
from errband.tables.streaming import read_chunks
from errband.tables.table import read_target

FAMILIES = [
    family.split("|")
    for family in (
        "0|1|2|3|-7|12|950|007|-999|20210304|44000|9007199254740993",
        "1.5|2.25|-0.125|.5|3.|1.250|1e-3|6.02E+23|1d+02|1.2×10³|3x10^-2",
        "1,5|2,25|1,200|1.234,5|1 234,5|1'234.5|12,34,567|5,-|(5)|5-|−5",
        "1e308|-1.7e308|1e-320|5e-324|1e300 Gg|1e-300 pg|1e308%|9e307|0|1",
        "1e999|1e-9999|inf|-∞|nan|1e99999|9×10^999|1|2|" + "9" * 400,
        "٣|١٢٫٥|１２|²|½|①|१,२३४|𝟙.𝟝|1e٣|1×10⁻|Ⅷ|٢٠٢١-٠٣-٠٤|١:٣٠",
        "5 mg|2 g|1.1kg|3 lb|20°C|7 µM|4 h|90 min|2 mg/mL|3 bags|1A|8",
        "45%|0.5 %|%3|12|0%|$1,200|1.200,00 €|£3k|USD 4|-$5|($2)",
        "<0.01|≥10|4+|~5|12.3 ± 0.4|1.2(3)|ca. 7|3*|2|TRUE|false",
        "2021-03-04|2020-02-29 12:30|2022-01-01T00:00:00+05:30|0001-01-01|9999-12-31|2021-W05-3",
        "03/04/2020|25/12/2020|12/25/2020|4.3.21|31.02.2021|21-03-04|1/2|3/4/21 2pm",
        "Mar 4, 2021|4. März 2021|Mar-21|2021 Q1|2021年3月|Tue, 2 Mar 2021 24:00 UTC|00 may 0000",
        "14:30|2:30 PM|1:20|00:00:59.9|9999:59|25:61|0:00",
        "a|A|b|Zürich|収率|Выход|ß|İ|u\u0308|😀|New York|S-01|S-02|Total|+|-",
        "| |NA|n/a|?|#DIV/0!|None|\xa0|\ufeff|\u200b|\0|\x1a|\x1b[0m|\x85|\u2028|\x0c",
        '"|""|\'|\\|\\"|5" pipe|a,b|a;b|a\tb|a\nb|\r|#|# note|---|[kg]|=A1|\'-OH|="1"|<r>a</r>',
    )
]
TOKENS = [token for family in FAMILIES for token in family]
NAMES = ["x", "y", "Y", "date", "time", "ID", "batch_id", "Notes", "収率", "x (2)", "", "#", "2020"]
SEPARATORS = [",", ",", ",", ";", "\t", "|", " ", "  ", "，", ":"]
ENCODINGS = ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252", "mac-roman", "cp932", "utf-7"]
OPTIONS = {
    "sheet": [1, 0, -1, "data", "2", "²", ""],
    "separator": [*SEPARATORS, "tab", "space", "'", "\\", "\0", "1", ".", "\x85", "\udc80", ""],
    "encoding": [*ENCODINGS, "utf-8", "hex", "idna", "undefined", "unicode_escape", "\0", "?"],
    "header_row": [0, 0, 1, 1, 2, 3, 50, -1, 10**30],
    "decimal": ["point", "comma"],
    "date_order": ["dmy", "mdy", "ymd"],
    "missing": [-999, "inf", "x=1", "=", "", ("0", "a", "2021-03-04", "45%")],
    "censored": ["limit", "blank"],
}
COUNTS = ["", "1e9", "٣", *map(str, (0, 2, 40, 5000, -1, 2**31 - 1, 2**32 - 1, 2**63, 10**30))]
XML_VALUES = [*COUNTS, "A1", "B3", "A0", "XFD1048576", "A4294967295", "ZZZZZZZ1", "B9:A1", "A2:A5"]
XML_VALUES += ["A1:XFD1048576", "s", "b", "e", "d", "str", "inlineStr", "hidden", "NaN", "1e308"]
XML_VALUES += ["-1e9", "2958466", "0.99999999999", "&#10;", "&#xD800;", "&no;", "_xD800_"]
XML_PIECES = [
    "<f>A1</f>",
    "<c><v>1</v></c>",
    "<c t='n' r='XFD1048576'><v>1</v></c>",
    '<c r="B2" t="d"><v>0000-01-01T24:00:00</v></c>',
    '<row r="900"/>',
    '<text:s text:c="2147483647"/>',
    '<table:covered-table-cell table:number-columns-repeated="16000"/>',
    '<table:table-cell office:value-type="date" office:date-value="-0001-01-01"/>',
    '<table:table-cell office:value-type="date" office:date-value="2021-03-04T12:00:00"/>',
    '<table:table-cell office:value-type="time" office:time-value="PT99999999999H00M00S"/>',
    "<![CDATA[",
    "<!--",
]
WHOLE = [0, 1, -1, 19_000, 2**31 - 1, -(2**31), None]
LONG = [*WHOLE, 1_600_000_000_000, 2**53 + 1, 2**63 - 1, -(2**63)]
REAL = [0.1, 2.5, -3.0, 7.0, 1e38, float("nan"), None]
ARROW_COLUMNS = [
    (arrow.int64(), LONG),
    (arrow.uint64(), [0, 5, 2**64 - 1]),
    (arrow.float32(), REAL),
    (arrow.float64(), [*REAL, 1.7e308, float("inf")]),
    (arrow.bool_(), [True, False, None]),
    (arrow.date32(), WHOLE),
    (arrow.time32("ms"), WHOLE),
    (arrow.duration("s"), LONG),
    (arrow.timestamp("ms"), LONG),
    (arrow.timestamp("ns", "Europe/Oslo"), LONG),
    (arrow.timestamp("us", "No/Where"), WHOLE),
    (arrow.decimal128(38, 2), [Decimal("1.25"), Decimal(10**35), None]),
    (arrow.binary(2), [b"12", b"\xff\0", None]),
    (arrow.null(), [None]),
    (arrow.list_(arrow.date32()), [[], WHOLE, None]),
    (arrow.struct({"a": arrow.int8()}), [{"a": 1}, None]),
    (arrow.dictionary(arrow.int32(), arrow.string()), ["a", "1", "", None]),
]
WRAPPERS = [
    lambda data: gzip.compress(data, 1, mtime=0),
    lambda data: bz2.compress(data, 1),
    lambda data: lzma.compress(data, preset=0),
    lambda data: typed_files.packed({"é.csv": data}),
    lambda data: typed_files.packed({"a\nb": data, "__MACOSX/a": ""}, zipfile.ZIP_STORED),
]


@dataclass(frozen=True)
class Case:
    training: bytes
    new: bytes
    options: dict
    modelling: dict
    output: str


def make_case(seed):
    """Make two files with the same columns. The second is new rows for a model of the first."""
    rng = random.Random(seed)
    names = [rng.choice(NAMES if rng.random() < 0.9 else TOKENS) for _ in range(rng.randint(1, 5))]
    # A few spellings a column, so that some files get past the refusals.
    pools = [rng.sample(rng.choice(FAMILIES), rng.randint(2, 6)) for _ in names]
    formats = {text_file: 70, parquet_file: 23, xml_workbook: 5, binary_workbook: 2}
    (write,) = rng.choices(list(formats), list(formats.values()))

    def file(write):
        strays = rng.choice([0, 0, 0.05, 0.3])
        rows = [
            [rng.choice(TOKENS if rng.random() < strays else pool) for pool in pools]
            for _ in range(rng.choice([0, 1, 2, *[4, 5, 8, 12] * 4, 35, 60]))
        ]
        data = write(rng, [names, *rows])
        while rng.random() < 0.1:
            data = rng.choice(WRAPPERS)(data)
            data = damaged(rng, data) if rng.random() < 0.4 else data
        return data

    options = {name: rng.choice(each) for name, each in OPTIONS.items() if rng.random() < 0.04}
    modelling = {"merge_case": rng.random() < 0.2}
    if rng.random() < 0.2:
        modelling["target"] = rng.choice(names)
    if rng.random() < 0.2:
        role = rng.choice(["number", "category", "date", "ignored"])
        modelling["roles"] = {rng.choice(names): role}
    output = rng.choice(["csv", "csv", "tsv", "csv.gz", "parquet", "parquet", "xlsx"])
    return Case(file(write), file(rng.choice([write, text_file])), options, modelling, output)


def text_file(rng, rows):
    separator, quote = rng.choice(SEPARATORS), rng.choice(['"', '"', '"', "'", ""])
    always = rng.random() < 0.2

    def cell(text):
        risky = always or separator in text or re.search('["\r\n]', text)
        return quote + text.replace('"', '""') + quote if risky else text

    lines = [separator.join(map(cell, row)) for row in rows[rng.random() < 0.1 :]]
    if rng.random() < 0.01:  # a large file has a faster path of its own
        lines += lines[1:] * (21_000 // len(rows[0]) // max(1, len(lines) - 1))
    while rng.random() < 0.3:
        extra = separator.join(rng.choices(TOKENS, k=rng.randint(0, 6)))
        extra = rng.choice([extra, extra, "", "sep=" + extra, "Title", *lines[:1]])
        lines.insert(rng.choice([0, 1, len(lines)]), extra)
    if rng.random() < 0.02:  # a long run shows up a pattern that backtracks
        run = rng.choice([*"- 1\"',.", "1,", "\u0315\u0301"]) * 60_000
        lines.insert(rng.randint(0, 2), run + rng.choice(TOKENS) + separator * (len(rows[0]) - 1))
    end = rng.choice(["\n", "\n", "\r\n", "\r"])
    encoding = rng.choice(ENCODINGS) if rng.random() < 0.2 else "utf-8"
    data = (end.join(lines) + rng.choice([end, ""])).encode(encoding, "replace")
    return damaged(rng, data) if rng.random() < 0.15 else data


def xml_workbook(rng, rows):
    rows, styles = with_numbers(rows), {rng.randrange(5): rng.randint(1, 2)}
    parts = rng.choice([typed_files.xlsx_parts(rows, styles), typed_files.ods_parts(rows)])
    main = typed_files.SHEET if typed_files.SHEET in parts else typed_files.CONTENT
    for _ in range(rng.randint(0, 3)):
        name = rng.choice([main, rng.choice(list(parts))])
        parts[name] = changed_xml(rng, parts[name])
    data = typed_files.packed(parts)
    return damaged(rng, data) if rng.random() < 0.15 else data


def changed_xml(rng, text):
    pattern, replacements = rng.choice(
        [
            (r'(?<==")[^"]*|(?<=<v>)[^<]*', XML_VALUES),
            (r'(?<==")\d+|(?<=<v>)[^<]*', XML_VALUES),
            (r"(?<=>)", XML_PIECES),
            (r'<[^>]*>| [\w:-]+="[^"]*"', [""]),
        ]
    )
    start, end = rng.choice([found.span() for found in re.finditer(pattern, text)] or [(0, 0)])
    return text[:start] + rng.choice(replacements) + text[end:]


def binary_workbook(rng, rows):
    rows = with_numbers(rows)
    place = rng.choice([None, None, (0, 0), (500, 9), (65_535, 65_000)])
    if rng.random() < 0.5:
        data = typed_files.xls(rows, place)
        return damaged(rng, data, len(data.rstrip(b"\0"))) if rng.random() < 0.7 else data
    parts = typed_files.xlsb_parts(rows, place)
    name = rng.choice([name for name in parts if name.endswith(".bin")])
    return typed_files.packed(parts | {name: damaged(rng, parts[name])} if not place else parts)


def with_numbers(rows):
    plain = re.compile(r"-?[0-9.]+(?:e-?[0-9]+)?(?<=[0-9])")
    return [
        [float(cell) if plain.fullmatch(cell) and cell.count(".") < 2 else cell for cell in row]
        for row in rows
    ]


def parquet_file(rng, rows):
    names, columns = [], []
    for name, *cells in zip(*rows, strict=True):
        kind, pool = rng.choice(ARROW_COLUMNS)
        typed = arrow.array(rng.choices(rng.choices(pool, k=3), k=len(cells)), kind)
        columns.append(typed if rng.random() < 0.6 else arrow.array(cells, arrow.string()))
        names.append(name if rng.random() < 0.95 else "__index_level_0__")
    file = io.BytesIO()
    pyarrow.parquet.write_table(
        arrow.table(columns, names=names),
        file,
        row_group_size=rng.choice([3, 100]),
        compression=rng.choice(["none", "none", "snappy", "zstd"]),
        use_dictionary=rng.random() < 0.6,
        data_page_version=rng.choice(["1.0", "2.0"]),
        store_schema=rng.random() < 0.5,
    )
    data = file.getvalue()
    if rng.random() < 0.3:
        return misstated(rng, data)
    return damaged(rng, data) if rng.random() < 0.4 else data


def misstated(rng, data):
    """Change a size or a count in a page's header or in the footer, and keep the footer whole."""
    footer = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    found = rng.choice(list(re.finditer(rb"(?<=[\x15\x16])[\x80-\xff]*[\0-\x7f]", data[:-8])))
    number = typed_files.seven_bits(rng.choice([0, 1, 2, 200, 2**28, 2**32 - 2, 2**62, 2**64 - 1]))
    body = data[: found.start()] + number + data[found.end() : -8]
    footer += (len(body) + 8 - len(data)) * (found.start() < footer)
    return body + (len(body) - footer).to_bytes(4, "little") + b"PAR1"


def damaged(rng, data, within=None):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at = rng.randrange((within or len(data)) + 1)
        patch = rng.choice([rng.randbytes(1), b"\0", b"\x80", b"\xff" * 4, b"\xff\xff\xff\x7f"])
        if rng.random() < 0.8:
            data[at : at + len(patch)] = patch
        else:
            data[at : at + rng.choice([0, 1, 9, len(data)])] = rng.choice([b"", patch])
    return bytes(data)


def train(case):
    table = read_table(io.BytesIO(case.training), **case.options, **case.modelling)
    for name in table.names:
        assert len(table[name]) == len(table)
    target = np.arange(len(table), dtype=float)
    if (name := case.modelling.get("target")) is not None:
        target, table = np.nan_to_num(read_target(table, name).numbers), table.drop(name)
    schema = infer_schema(table)
    schema.describe()
    warn_about(schema.align(table), schema, target)
    check_matrix(schema, table)
    return schema


def predict(case, schema, folder):
    with read_chunks(io.BytesIO(case.new), schema, **case.options) as stream:
        write_table(
            folder / f"out.{case.output}",
            [*stream.headers, "flags"],
            ([*chunk.cells, check_matrix(schema, chunk.table)] for chunk in stream.chunks),
            rows=stream.rows,
            preview=stream.cells,
            decimal_comma=stream.decimal_comma,
        )


def check_matrix(schema, table):
    encoded = schema.encode(table)
    assert encoded.matrix.shape == (len(table), len(schema.sources))
    assert np.isfinite(encoded.matrix).all()
    return encoded.flags()


def use(case, folder):
    schema = train(case)
    try:
        predict(case, schema, folder)
    finally:
        with suppress(ErrbandError):
            check_matrix(schema, read_table(io.BytesIO(case.new), schema=schema, **case.options))


# NumPy's warnings would reach the user as lines of source code.
@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:.*escape:DeprecationWarning")
def test_any_file_is_read_or_refused_in_one_line(fuzz, tmp_path, monkeypatch):
    # Under the real limits, a repeated row makes a table that is valid but takes minutes.
    monkeypatch.setattr(limits, "MAX_SHEET_CELLS", 100_000)
    monkeypatch.setattr(limits, "MAX_WORKBOOK_MEMORY", 128 << 20)
    # Hypothesis draws only a seed: a draw for each cell would cost more than reading the file.
    cases = st.binary(min_size=16, max_size=16).map(make_case)
    fuzz(cases, lambda case: use(case, tmp_path), quick_cases=200)
