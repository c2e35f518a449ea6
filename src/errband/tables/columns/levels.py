"""Levels that are spelled in more than one way."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable

from errband.core.options import reading_option
from errband.core.progress import notice
from errband.tables.cells.date_cells import parse_date
from errband.tables.cells.number_cells import parse_number
from errband.tables.column import Column
from errband.tables.columns.fields import Field
from errband.tables.names import listing, quote


def settle_case(column: Column, merge: bool) -> Column:
    """Merge training levels that differ only by case into the commonest, or say that they exist."""
    groups = _grouped(column.labels, str.casefold)
    clashes = [group for group in groups.values() if len(group) > 1]
    if not clashes:
        return column
    if not merge:
        more = f", and {len(clashes) - 1:,} more such sets" if len(clashes) > 1 else ""
        notice(
            f"Column {column.name!r} has levels that differ only by case: {listing(clashes[0])}"
            f"{more}. They are kept apart; {reading_option('merge_case', True)} joins them."
        )
        return column
    counts = dict(zip(column.labels, column.label_counts().tolist(), strict=True))
    commonest = {key: max(group, key=counts.__getitem__) for key, group in groups.items()}
    return column.relabelled([commonest[label.casefold()] for label in column.labels])


def match_levels(column: Column, field: Field) -> Column:
    """Respell a new level as the one known level that is equal in value, or but for case."""
    strangers = [label for label in column.labels if label not in field.level_index]
    if not strangers:
        return column
    by_value = _only_matches(strangers, field.levels, _value)
    by_case = _only_matches(set(strangers) - by_value.keys(), field.levels, str.casefold)
    if by_case and not field.merge_case:
        label = min(by_case)
        notice(
            f"In column {field.name!r}, levels that match a known one but for case are taken as "
            f"that one, such as {quote(label)} for {quote(by_case[label])}."
        )
    matches = by_value | by_case
    return column.relabelled([matches.get(label, label) for label in column.labels])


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
