"""Which rows each refit is tested on: random folds, whole groups, later times, or gaps."""

from dataclasses import dataclass

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.core.errors import ErrbandError
from errband.core.options import option
from errband.core.progress import notice
from errband.core.replicates import FEWEST_SETTINGS, deal_folds, merge_near_replicates
from errband.estimators.matching import aligned, cell_keys, number_keys, number_rows
from errband.estimators.rows import Rows
from errband.evaluation.splits import gap_test_rows, other_rows
from errband.tables.column import DATE, NUMBER
from errband.tables.columns.schema import Schema

_FOLDS, _SMALL_TABLE_FOLDS, _SMALL_TABLE = 5, 10, 100
_FEWEST_TO_FIT = 3
_MOST_GAPS = 20


@dataclass(frozen=True)
class Split:
    """One refit: its name, and the positions of the rows that it learns from and is tested on."""

    name: str
    train: Ints
    test: Ints


@dataclass(frozen=True)
class Plan:
    """`clusters` gives one number to rows whose errors go together, and so count as fewer."""

    scheme: str
    description: str
    splits: tuple[Split, ...]
    clusters: Ints

    @property
    def tested(self) -> Ints:
        """The position of each prediction's row."""
        return np.concatenate([split.test for split in self.splits])


@dataclass(frozen=True)
class Replicates:
    """Numbers shared by replicates, and by rows whose inputs and target are exactly equal."""

    settings: Ints
    copies: Ints

    @classmethod
    def find(cls, rows: Rows, schema: Schema) -> "Replicates":
        """Compare the rows in the columns that a model would use."""
        (settings,) = number_rows(cell_keys(schema, rows.table))
        copies = number_rows(np.c_[settings, number_keys(rows.y)])[0]
        matrix = schema.encode(aligned(schema, rows.table)).matrix
        return cls(merge_near_replicates(matrix, settings), copies)

    @property
    def count(self) -> int:
        """How many rows repeat the inputs of an earlier row."""
        return len(self.settings) - int(self.settings.max()) - 1


def random_folds(replicates: Replicates, rng: np.random.Generator) -> Plan:
    """Hold out each row once, together with its replicates."""
    units, count = replicates.settings, int(replicates.settings.max()) + 1
    repeat = f"{replicates.count:,} of the {len(units):,} rows repeat the inputs of another"
    if replicates.count and count >= FEWEST_SETTINGS:
        notice(f"{repeat}. They are held out together, so as not to flatter the result.")
    elif replicates.count:
        # Holding out one of so few settings would test only extrapolation. And where the target
        # has few values too, equal rows are no sign of copying.
        units = (
            replicates.copies
            if replicates.copies.max() >= FEWEST_SETTINGS
            else np.arange(len(units))
        )
        notice(
            f"{repeat}. With only {count} different settings, replicates are split between "
            "folds: the result holds for these settings, and says nothing of new ones."
        )
    splits = _deal(units, rng)
    return Plan("folds", f"held out in {len(splits)} folds", splits, units)


def group_folds(
    groups: Ints, name: str | None, replicates: Replicates, rng: np.random.Generator
) -> Plan:
    """Hold out whole groups."""
    if groups.max() < 1:
        raise ErrbandError(f"Every row has the same {name or 'group'!r}, so none can be held out.")
    splits = _deal(groups, rng)
    _warn_of_copies(splits, replicates, "another group")
    label = f"{name!r} groups" if name else "groups"
    return Plan("groups", f"held out as {groups.max() + 1:,} whole {label}", splits, groups)


def forward_folds(times: Floats, name: str, replicates: Replicates) -> Plan:
    """Start from the earliest third, and predict each later stretch from all that came before."""
    moments = np.sort(times)
    starts = np.linspace(max(len(times) // 3, _FEWEST_TO_FIT), len(times), _FOLDS + 1)[:-1]
    cuts = np.unique(moments[starts.astype(int)])
    cuts = cuts[np.searchsorted(moments, cuts) >= _FEWEST_TO_FIT]
    if not len(cuts):
        raise ErrbandError(f"{name!r} has too few different times to predict later from earlier.")
    stretch = np.searchsorted(cuts, times, side="right")
    splits = tuple(
        Split(f"stretch {k}", np.flatnonzero(stretch < k), np.flatnonzero(stretch == k))
        for k in range(1, len(cuts) + 1)
    )
    _warn_of_copies(splits, replicates, "an earlier time")
    # Neighbours in time tend to err together, so runs of about √n rows count as one.
    runs = np.searchsorted(moments, times) // int(np.sqrt(len(times)))
    return Plan("time", f"each predicted from those with an earlier {name!r}", splits, runs)


def gap_folds(rows: Rows, schema: Schema, replicates: Replicates) -> Plan:
    """For each number or date, hold out the middle third of the rows when sorted by it."""
    pairs = zip(schema.fields, aligned(schema, rows.table).columns, strict=True)
    columns = [column for field, column in pairs if field.role in (NUMBER, DATE)]
    if len(columns) > _MOST_GAPS:
        notice(f"Gaps are cut in {_MOST_GAPS} evenly spaced inputs, of the {len(columns):,}.")
        columns = [columns[at] for at in np.linspace(0, len(columns) - 1, _MOST_GAPS).astype(int)]
    splits = []
    for column in columns:
        test = gap_test_rows(column.numbers)
        train = np.flatnonzero(~np.isin(replicates.settings, replicates.settings[test]))
        if len(test) and len(train) >= _FEWEST_TO_FIT:
            splits.append(Split(f"gap in {column.name}", train, test))
    if not splits:
        raise ErrbandError(
            f"{option('gaps')} needs an input of numbers or dates, with several values."
        )
    if replicates.count:
        notice(f"{replicates.count:,} rows repeat the inputs of another. No refit sees both.")
    description = f"held out as the middle third along each of {len(splits)} inputs"
    return Plan("gaps", description, tuple(splits), replicates.settings)


def _deal(units: Ints, rng: np.random.Generator) -> tuple[Split, ...]:
    count = min(int(units.max()) + 1, _SMALL_TABLE_FOLDS if len(units) <= _SMALL_TABLE else _FOLDS)
    folds = deal_folds(units, count, rng)
    tests = [np.flatnonzero(folds == fold) for fold in range(count)]
    return tuple(
        Split(f"fold {k}", other_rows(len(units), test), test) for k, test in enumerate(tests, 1)
    )


def _warn_of_copies(splits: tuple[Split, ...], replicates: Replicates, elsewhere: str) -> None:
    if count := sum(
        np.isin(replicates.copies[s.test], replicates.copies[s.train]).sum() for s in splits
    ):
        notice(
            f"{count:,} rows repeat the inputs and the target of a row from {elsewhere}. If they "
            "are copies, they flatter the result: delete them."
        )
