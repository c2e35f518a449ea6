"""Reading a whole table from a file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from errband.core.errors import ErrbandError
from errband.tables import limits
from errband.tables.cells.failures import failure_words, says_failed, with_failures
from errband.tables.cells.interpret import Interpreter, retype
from errband.tables.cells.undetected import check_limits
from errband.tables.column import NUMBER, RAW, TEXT
from errband.tables.columns.schema import Schema
from errband.tables.files.builders import gather, is_empty
from errband.tables.files.formats import open_grid
from errband.tables.files.sources import Source
from errband.tables.names import find_name, fold, match_names, tidy
from errband.tables.options import (
    IGNORED,
    Expected,
    ReadOptions,
    as_entries,
    declared_missing,
    expected_of_roles,
)
from errband.tables.table import Table

_BLOCK_CELLS = 150_000


def read_table(
    source: Source,
    *,
    target: str | Sequence[str] | None = None,
    roles: Mapping[str, str] | None = None,
    merge_case: bool = False,
    schema: Schema | None = None,
    sheet: str | int | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    missing: str | float | Iterable[str | float] = (),
    censored: str | None = None,
    percent: str | None = None,
    failed: str | float | Iterable[str | float] = (),
    limit: str | float | Mapping[str, str | float] | Iterable[str] | None = None,
) -> Table:
    """Read a CSV, TSV, Excel, ODS or Parquet file, packed or not, into typed columns.

    Whatever is not given is worked out from the file. Where two readings fit, the error names the
    option that settles it.

    Parameters
    ----------
    source : path or file
        A path, "-" for standard input, or an open file.
    target : str or list of str, optional
        Columns that must hold numbers, limits or blanks. They also help to find the header.
    roles : dict, optional
        How to use the named columns, in place of the guess: "number", "category", "date" or
        "ignored".
    merge_case : bool, default False
        Have a model join the levels that differ only by letter case.
    schema : Schema, optional
        A fitted model's `schema_`, to read the columns as in its training.
    sheet : str or int, optional
        A sheet's name, or its position from 1.
    separator : str, optional
        One character, "tab" or "space".
    encoding : str, optional
        A text encoding, such as "cp1250".
    header_row : int, optional
        The header's row from 1, or 0 if there is none.
    decimal : str, optional
        "point" or "comma".
    date_order : str, optional
        "dmy", "mdy" or "ymd".
    missing : value or list, optional
        Values that mean a blank, such as -999, or "COLUMN=VALUE" for one column.
    censored : str, optional
        "limit" reads `<0.01` as 0.01, and "blank" as a blank. By default a model takes it, in a
        target, as some value below 0.01.
    percent : str, optional
        In a column of percentages, a bare 0.8 is 80% if "fraction", and 0.8% if "points".
    failed : str or list of str, optional
        What stands in a target for a run that gave no result. A model remembers such runs.
    limit : float or dict, optional
        The detection limit that `<LOD` and `n.d.` stand for: in the targets, or by column.

    Returns
    -------
    Table
        The columns, as numbers, dates or text.

    Examples
    --------
    >>> import io
    >>> from errband import read_table
    >>> read_table(io.StringIO("mass;price\\n1,5;$20\\n2,25;$35\\n"))["mass"]
    array([1.5 , 2.25])
    """
    declared = declared_missing(missing, schema.missing if schema else ())
    options = ReadOptions(
        sheet, separator, encoding, header_row, decimal, date_order, declared, censored, percent
    )
    options, targets = replace(options, limit=as_entries(limit)), as_entries(target)
    asked = expected_of_roles(roles or {}) | _expected_of_targets(targets, roles or {}, schema)
    known = [*asked, *(schema.names if schema and schema.named else ())]
    with open_grid(source, options, known) as grid:
        limits.check_size(grid.about_rows, len(grid.headers), grid.source)
        size = max(2048, _BLOCK_CELLS // len(grid.headers))
        # Without a header, names count only the columns that turn out to hold something.
        trained = {field.name: field.expected for field in schema.fields} if schema else {}
        hinted = trained | asked if grid.named else {}
        names = grid.names(range(len(grid.headers)))
        places = zip(match_names(list(hinted), names), hinted.values(), strict=True)
        wordy = {place for place, wanted in places if wanted.kind != NUMBER}
        grid.check_formulas(_needed(names, grid.named, targets, roles or {}, schema))
        columns, origin = gather(grid, grid.blocks(size), options, wordy, range(len(names)))

    kept = [at for at, c in enumerate(columns) if tidy(grid.headers[at]) or not is_empty(c)]
    names = grid.names(kept)
    columns = [columns[at].renamed(name) for at, name in zip(kept, names, strict=True)]
    placed = zip(kept, names, strict=True)
    expected = {name: Expected(TEXT) for at, name in placed if at in grid.categories}
    if schema is not None:
        found = schema.locate(names, grid.named, grid.source)
        pairs = zip(found, schema.fields, strict=True)
        expected |= {names[at]: field.expected for at, field in pairs if at is not None}
    if schema:  # a file of new rows need not have every target, or any yet
        absent = {t.name for t in schema.targets if match_names([t.name], names) == [None]}
        asked = {name: wanted for name, wanted in asked.items() if name not in absent}
    expected |= {names[find_name(name, names, grid.source)]: asked[name] for name in asked}
    if words := failure_words(failed, schema.failed if schema else ()):
        marked = match_names(targets or [t.name for t in (schema.targets if schema else ())], names)
        for at in (at for at in marked if at is not None):
            columns[at] = with_failures(columns[at], says_failed(columns[at], words))

    raw = [column for column in columns if column.kind == RAW]
    unneeded = set()
    if schema and (results := {fold(each.name) for each in schema.targets} - {""}):
        unneeded = {name for name in names if fold(name) not in results} - {*expected}
    check_limits(options.limit, names, bool(targets), grid.source)
    typed = iter(Interpreter(options, expected, grid.separator, unneeded).read_whole(raw, origin))
    columns = [next(typed) if column.kind == RAW else column for column in columns]
    if not grid.separator:
        columns = retype(columns, [expected.get(name) for name in names], origin, declared, percent)
    chosen = {names[find_name(name, names, grid.source)]: r for name, r in (roles or {}).items()}
    return Table(
        tuple(columns),
        origin,
        grid.named,
        declared,
        chosen,
        merge_case,
        percent,
        date_order=date_order,
        failed=words,
    )


def _expected_of_targets(
    targets: Sequence[str], roles: Mapping[str, str], schema: Schema | None
) -> dict[str, Expected]:
    expected = {}
    for target in targets:
        if match_names([target], list(roles)) != [None] and roles.get(target) != NUMBER:
            raise ErrbandError(f"Column {target!r} is the target, so it cannot have another role.")
        usual = schema.expected_of_target(target) if schema else Expected(NUMBER)
        expected[target] = replace(usual, is_target=True)
    return expected


def _needed(
    names: Sequence[str],
    named: bool,
    targets: Sequence[str],
    roles: Mapping[str, str],
    schema: Schema | None,
) -> set[int | None]:
    """Return the positions of the columns that a model will use."""
    every = {field.name: field.role for field in schema.fields} if schema and named else {}
    every = (every or dict.fromkeys(names, "")) | dict(roles) | dict.fromkeys(targets, NUMBER)
    dropped = [name for name, role in every.items() if role == IGNORED]
    return set(match_names(list(every), names)) - set(match_names(dropped, names))
