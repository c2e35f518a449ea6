"""From names to data sets, with both kinds of split made for the user's own tables."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from errband.bench import uci
from errband.bench.data_folder import Folder
from errband.bench.datasets import Dataset, load_uci
from errband.bench.hashing import digest
from errband.core.arrays import Floats, Ints
from errband.core.errors import ErrbandError, nearest_hint
from errband.core.progress import Muted, notice, reporting
from errband.estimators.inputs import gather_rows
from errband.evaluation.splits import gap_test_groups, gap_test_rows
from errband.tables.column import DATE, NUMBER
from errband.tables.columns.schema import infer_schema
from errband.tables.reading import read_table
from errband.tables.table import Table, read_target

FEWEST_ROWS, FEWEST_GROUPS = 10, 5


def load_datasets(
    texts: Sequence[str],
    data_dir: Folder = None,
    target: str | None = None,
    group: str | None = None,
    **reading: Any,
) -> list[Dataset]:
    """Load UCI names and files, or with no names the nine tables of the papers.

    A file's target is given as `FILE:COLUMN`, or else by `target`. `reading` goes to `read_table`.
    The rows that share a value of the column `group` are held out together.
    """
    names = [name for text in texts for name in _split_list(text)] or uci.NINE
    files = {name: _file_and_target(name, target) for name in names if name not in uci.LAYOUTS}
    if not files and (target or group or any(reading.values())):
        raise ErrbandError(
            "--target and the options on columns are for your own table: add --datasets FILE."
        )
    datasets: dict[str, Dataset] = {}
    for name in dict.fromkeys(names):
        own = files.get(name)
        dataset = _load_own(*own, group, reading) if own else load_uci(name, data_dir)
        if datasets.setdefault(dataset.name, dataset).digest != dataset.digest:
            raise ErrbandError(f"Two data sets would be called {dataset.name}. Rename one file.")
    return list(datasets.values())


def _split_list(text: str) -> list[str]:
    """A comma separates data sets, unless it is part of the name of a file or of its target."""
    pieces = text.split(",")
    known = [piece in uci.LAYOUTS or bool(_readings(piece)) for piece in pieces]
    return [text] if _readings(text) and not all(known) else list(filter(None, pieces))


def _readings(name: str) -> list[tuple[str, str]]:
    """Both a path and a column's name may hold colons, so each is tried as the divider."""
    divided = [(name[:i], name[i + 1 :]) for i, character in enumerate(name) if character == ":"]
    return [(path, column) for path, column in [(name, ""), *divided] if os.path.isfile(path)]


def _file_and_target(name: str, target: str | None) -> tuple[Path, str]:
    if not (readings := _readings(name)):
        raise ErrbandError(
            f"{name!r} is neither a file nor one of {', '.join(uci.LAYOUTS)}."
            f"{nearest_hint(name, uci.LAYOUTS)}"
        )
    path, column = readings[0][0], readings[0][1] or target
    if not column:
        raise ErrbandError(f"Say which column of {path} to predict, with --target COLUMN.")
    return Path(path), column


def _load_own(path: Path, target: str, group: str | None, reading: Mapping[str, Any]) -> Dataset:
    if group:
        reading = {**reading, "roles": {**reading.get("roles", {}), group: "category"}}
    table = read_table(path, target=target, **reading)
    column = table.column(target)
    if column.side is not None:
        problem = "is a limit, and a benchmark scores exact values. Give --censored."
        raise table.origin.error(column, column.side != 0, problem)
    y, target = read_target(table, target).numbers, column.name
    kept = np.flatnonzero(~np.isnan(y))
    if len(kept) < FEWEST_ROWS:
        raise ErrbandError(
            f"{path} has {len(kept)} rows with a value of {target!r}, and a benchmark needs at "
            f"least {FEWEST_ROWS}."
        )
    if len(kept) < len(y):
        notice(f"{path}: {len(y) - len(kept)} rows with no {target!r} are left out.")
    x = table.drop(target).take(kept)
    given = {option: value for option, value in reading.items() if value not in (None, (), {})}
    version = digest(path.read_bytes(), target, given, y)
    name = f"{path.name}:{target}"
    if not group:
        return Dataset(name, x, y[kept], kept, version, gaps=_gaps(x, gap_test_rows))
    group = table.column(group).name
    groups, x = _number_groups(x, y[kept], group), x.drop(group)
    gaps = _gaps(x, lambda values: gap_test_groups(values, groups))
    name, version = f"{name} by {group}", digest(version, groups)
    return Dataset(name, x, y[kept], kept, version, gaps=gaps, groups=groups)


def _number_groups(x: Table, y: Floats, group: str) -> Ints:
    labels, groups = np.unique(np.asarray(gather_rows(x, y, group).groups), return_inverse=True)
    if len(labels) < FEWEST_GROUPS:
        raise ErrbandError(
            f"A benchmark needs at least {FEWEST_GROUPS} groups, and {group!r} has {len(labels)}."
        )
    return groups


def _gaps(x: Table, middle: Callable[[Floats], Ints]) -> tuple[Ints, ...]:
    """One split for each input whose values have an order: numbers and dates."""
    schema = infer_schema(x)
    with reporting(Muted()):
        columns = schema.align(x).columns
    ordered = [
        column.numbers
        for column, (_, role, _) in zip(columns, schema.describe(), strict=True)
        if role in (NUMBER, DATE) and column.kind in (NUMBER, DATE)
    ]
    return tuple(rows for rows in map(middle, ordered) if len(rows))
