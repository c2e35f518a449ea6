"""Levels that are spelled in more than one way."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable

from errband.core.options import reading_option
from errband.core.progress import notice
from errband.tables.cells.date_cells import parse_date
from errband.tables.cells.kinds import is_power
from errband.tables.cells.number_cells import parse_number
from errband.tables.column import Column
from errband.tables.columns.fields import Field
from errband.tables.names import listing, quote


def settle_spellings(column: Column, merge_case: bool) -> Column:
    """Merge training levels that differ only in form. For case, merge if asked, or else say so."""
    if clashes := _clashes(column, _form):
        notice(f"Column {column.name!r} has one level in several spellings: {clashes}.")
        column = _merged(column, _form)
    if merge_case:
        return _merged(column, _caseless)
    if clashes := _clashes(column, _caseless):
        notice(
            f"Column {column.name!r} has levels that differ only by case: {clashes}. They are "
            f"kept apart; {reading_option('merge_case', True)} joins them."
        )
    return column


def match_levels(column: Column, field: Field) -> Column:
    """Respell a new level as the one known level that is equal in value, form or letters."""
    strangers = [label for label in column.labels if label not in field.level_index]
    if not strangers:
        return column
    by_value = _only_matches(strangers, field.levels, _value)
    # The wells `10E2` and `1E3` are two, though a spreadsheet may have made either into 1000.
    by_value = {a: b for a, b in by_value.items() if not (is_power(a) and is_power(b))}
    by_value |= _only_matches(set(strangers) - by_value.keys(), field.levels, _form)
    by_case = _only_matches(set(strangers) - by_value.keys(), field.levels, _caseless)
    if by_case and not field.merge_case:
        label = min(by_case)
        notice(
            f"In column {field.name!r}, levels that match a known one but for case are taken as "
            f"that one, such as {quote(label)} for {quote(by_case[label])}."
        )
    matches = by_value | by_case
    return column.relabelled([matches.get(label, label) for label in column.labels])


def _form(label: str) -> str:
    """Return what `north.`, `ｎｏｒｔｈ` and `north` have in common."""
    return unicodedata.normalize("NFKC", label).removesuffix(".").removesuffix("。")


def _caseless(label: str) -> str:
    return _form(label).casefold()


def _clashes(column: Column, key: Callable[[str], str]) -> str:
    """List the first set of levels that share a key, and count the others."""
    sets = [group for group in _grouped(column.labels, key).values() if len(group) > 1]
    more = f", and {len(sets) - 1:,} more such sets" * (len(sets) > 1)
    return listing(sets[0]) + more if sets else ""


def _merged(column: Column, key: Callable[[str], str]) -> Column:
    """Respell the levels that share a key as the commonest of them."""
    counts = dict(zip(column.labels, column.label_counts().tolist(), strict=True))
    groups = _grouped(column.labels, key)
    commonest = {shared: max(group, key=counts.__getitem__) for shared, group in groups.items()}
    return column.relabelled([commonest[key(label)] for label in column.labels])


def _grouped(labels: Iterable[str], key: Callable[[str], Hashable]) -> dict[Hashable, list[str]]:
    groups = defaultdict(list)
    for label in labels:
        groups[key(label)].append(label)
    return groups


def _only_matches(
    strangers: Iterable[str], levels: Iterable[str], key: Callable[[str], Hashable]
) -> dict[str, str]:
    keys = {label: found for label in strangers if (found := key(label)) is not None}
    known = _grouped(levels, key) if keys else {}
    return {label: known[k][0] for label, k in keys.items() if len(known.get(k, ())) == 1}


def _value(label: str) -> Hashable:
    """Return what `2`, `2.0` and `2,00` have in common, or None for a word."""
    if (reading := parse_number(label)) and not reading.qualifier:
        return reading.value("."), reading.unit
    dates = set(parse_date(label).values())
    return dates.pop() if len(dates) == 1 else None
