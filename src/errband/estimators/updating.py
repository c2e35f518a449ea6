"""Working out what an update adds to a model: which rows are new, and what is learnt from them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import bdtr

from errband.core.arrays import Bools, Floats, Ints
from errband.core.errors import ErrbandError
from errband.core.options import option
from errband.core.progress import notice, result
from errband.distributions.predictive import Predictive
from errband.estimators.inputs import gather_rows, measured_rows, to_table
from errband.estimators.matching import pair_up, paired_keys
from errband.estimators.overlap import Overlap, count_lacking, find_overlap
from errband.estimators.qualifiers import Qualifiers
from errband.estimators.retention import withhold
from errband.estimators.rows import Rows
from errband.estimators.setup import Setup
from errband.estimators.timing import appended, times_of
from errband.inference.likelihood import misses
from errband.inference.observations import Observations
from errband.inference.scoring import coverage
from errband.tables.column import NUMBER
from errband.tables.findings import Origin
from errband.tables.names import listing
from errband.tables.table import concat_tables

_LEVEL = 0.9
_SURPRISING = 0.01  # the chance, under honest intervals, of so few rows inside
_FAR = 10  # standard deviations
_PAST_THE_LOG = -15  # e-folds: on a log scale, zero is far from a prediction however small


class NothingNew(ErrbandError):
    """The model has every row that it was given."""


@dataclass(frozen=True)
class Addition:
    """New rows that are fit to be learnt, and what the model predicted for them.

    `corrects` gives the old row that each replaces, or -1. `repeats` says that some equal old ones.
    """

    rows: Rows
    predicted: Predictive
    corrects: Ints
    repeats: bool

    def report(self, quick: bool) -> None:
        """Say how many rows fell inside the intervals that were predicted for them."""
        chances = coverage(self.predicted, self.rows.observed, _LEVEL)
        count, total, inside = round(chances.sum()), len(chances), chances > 0.5
        censored = self.rows.observed.limited(self.predicted.bounds).any()
        result(
            f"{count:,} of {total:,} new row{'s' * (total > 1)} fell inside the {_LEVEL:.0%} "
            "intervals predicted for them."
            + " A censored row counts by the chance that its true value did."
            * bool(censored)
        )
        if bdtr(count, total, _LEVEL) < _SURPRISING:
            notice(
                f"Only {count:,} of {total:,} new rows fell inside their intervals, too few for "
                f"chance: see {self.rows.cite(~inside)}. Check their units, and whether the "
                f"conditions changed.{' A quick update will not widen the intervals.' * quick}"
            )

    def without_corrections(self) -> "Addition":
        """Leave out the rows that correct old ones, whose inputs the model has seen."""
        new = np.flatnonzero(self.corrects < 0)
        return Addition(self.rows.take(new), self.predicted[new], self.corrects[new], self.repeats)

    def joined(self, old: Rows) -> Rows:
        """Put the new rows under the old, and corrections in their places, as in one file."""
        new, count, origin = self.rows, len(old.y), old.table.origin
        vouched = {name: role for name, role in new.table.roles.items() if role == NUMBER}
        added = np.zeros(count, bool) if old.added is None else old.added
        times, in_order = appended(old, new, self.corrects)
        both = replace(
            old,
            table=replace(concat_tables(old.table, new.table), roles=old.table.roles | vouched),
            observed=old.observed.followed_by(new.observed),
            groups=None if old.groups is None else np.r_[old.groups, new.groups],
            digests={name: np.r_[ids, new.digests[name]] for name, ids in old.digests.items()},
            added=np.r_[added, np.ones(len(new.y), bool)],
            times=times,
            order=in_order,
            runs=None if old.runs is None else np.r_[old.runs, new.runs],
        )
        changed = self.corrects >= 0
        order = np.r_[np.arange(count), count + np.flatnonzero(~changed)]
        order[self.corrects[changed]] = count + np.flatnonzero(changed)
        both = both.take(order) if changed.any() else both
        if origin.rows is not None:
            numbers = np.r_[origin.rows, origin.rows.max() + 1 + np.arange(len(order) - count)]
            from_file = origin.source != Origin().source
            origin = Origin("the joined table" if from_file else origin.source, numbers)
        return replace(both, table=replace(both.table, origin=origin))

    def for_quick_update(self, setup: Setup, keeps_rows: bool) -> tuple[Floats, Observations]:
        """Return the standardised inputs and the latent targets that a last layer can learn."""
        rows, dist = self.rows, self.predicted
        if (changed := self.corrects >= 0).any():
            raise ErrbandError(
                f"In {rows.table.origin.source}, {rows.cite(changed)} corrects a row that the "
                "model has, and a quick update cannot unlearn one. Refit instead."
            )
        matrix, unknown = setup.encode(rows.table)
        known = unknown.sum(axis=1) == 0
        if not known.all():
            names = [setup.schema.names[at] for at in np.flatnonzero(unknown.any(axis=0))]
            problem = (
                f"A quick update cannot learn from {rows.cite(~known)}: training had no such "
                f"value in {listing(names)}."
            )
            if not keeps_rows:
                raise ErrbandError(
                    f"{problem} The model holds no rows, so it cannot keep them for a refit. "
                    "Leave them out, or fit a table of the old and the new rows together."
                )
            if not known.any():
                raise ErrbandError(f"{problem} Refit the model instead.")
            notice(f"{problem} Only a refit can.")
        latent = setup.latent(rows.observed)
        far = np.abs(misses(rows.y, dist.mean(), rows.observed.side)) > _FAR * dist.std()
        far |= (setup.target.skew.bend * latent.values < _PAST_THE_LOG) & (rows.observed.side == 0)
        if (far := far & known).any():
            raise ErrbandError(
                f"A quick update would take {rows.cite(far)} at face value, though more than "
                f"{_FAR} standard deviations from the prediction. Check for a slip, or refit."
            )
        return setup.standardise(matrix[known]), latent.take(np.flatnonzero(known))


def gather_new_rows(
    setup: Setup,
    old: Rows | None,
    X: Any,
    y: Any,
    groups: Any,
    roles: Mapping[str, str] | None,
    qualifiers: Qualifiers | None = None,
) -> Rows:
    """Read the arguments of `update`. Those that are None default to the columns named in `fit`.

    Among several targets, the rows' `runs` are their places in `X`.
    """
    if (y := setup.target.name if y is None else y) is None:
        raise ErrbandError(f"The model does not know its target's name. Give {option('y')}.")
    grouped = old is not None and old.groups is not None
    if groups is None and grouped and (groups := setup.group_name) is None:
        raise ErrbandError("The model was fitted with groups, so the new rows need them too.")
    if groups is not None and old is not None and not grouped:
        raise ErrbandError("The model was fitted without groups. To use them, fit it afresh.")
    if not len(given := to_table(X)):
        raise ErrbandError("There are no rows to add.")
    qualifiers = (qualifiers or Qualifiers()).or_remembered(setup.qualifier_names, given)
    rows = gather_rows(X, y, groups, qualifiers)
    if old and old.runs is not None:
        rows = replace(rows, runs=np.arange(len(given)))
    if rows.observed.weights is None and setup.average_weight != 1:
        average = np.full(len(rows.y), setup.average_weight)
        rows = replace(rows, observed=replace(rows.observed, weights=average))
    if old and old.order:
        rows = replace(rows, times=times_of(given, old.order))
    named = isinstance(y, str) or isinstance(groups, str) or qualifiers.names
    table = setup.table(rows.table if named else X)
    rows = measured_rows(setup.later_rows(replace(rows, table=table), old, roles))
    return withhold(rows, old.withheld if old else {})


def find_addition(
    setup: Setup, old: Rows | None, rows: Rows, predicted: Predictive, allow_repeats: bool
) -> Addition:
    """Leave out the rows that the model has, and refuse if that is all of them."""
    source, none = rows.table.origin.source, np.full(len(rows.y), -1)
    if allow_repeats:
        repeats = old is not None and pair_up(*paired_keys(setup.schema, old, rows)).max() >= 0
        return Addition(rows, predicted, none, bool(repeats))
    if old is None:
        overlap = Overlap(np.arange(len(rows.y)) < setup.count_known(rows.y), none)
    else:
        overlap = find_overlap(old, rows, setup.schema, float(np.median(predicted.std())))
    known: Bools = overlap.known
    if known.all():
        raise NothingNew(
            f"The model already has every result in {source}, and counting them twice would make "
            "it too sure. If they are new measurements all the same, give "
            f"{option('allow_repeats', True)}."
        )
    if known.any():
        notice(
            f"Left out {known.sum():,} of the {len(known):,} rows of {source}, which the model "
            f"already has. {option('allow_repeats', True)} would add them again."
        )
    if old is not None and (changed := overlap.corrects >= 0).any():
        notice(
            f"In {source}, {rows.cite(changed)} is taken as a correction of the model's "
            f"{old.cite(overlap.corrects[changed])}."
        )
    new = np.flatnonzero(~known)
    return Addition(rows.take(new), predicted[new], overlap.corrects[new], False)


def count_unrecorded(setup: Setup, old: Rows | None, rows: Rows | None) -> int:
    """Count the rows that updates have added to a model, and that other `rows` do not hold."""
    if old is None:
        held = 0 if rows is None else setup.count_known(rows.y[~np.isnan(rows.y)])
        return max(setup.rows - max(setup.batches[0].rows, held), 0) * (len(setup.batches) > 1)
    if rows is None or old.added is None or not old.added.any():
        return 0 if old.added is None else int(old.added.sum())
    try:
        rows = setup.later_rows(rows, old, None)
    except ErrbandError:  # it has other columns
        return int(old.added.sum())
    return count_lacking(old, withhold(rows, old.withheld), setup.schema, old.added)
