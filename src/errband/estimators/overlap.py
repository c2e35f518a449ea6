"""Which rows of a new table a model already has, and which correct one that it has.

An identifier settles it where there is one. Otherwise a row is known if it equals an old one, up to
rounding, unless replicates would agree that often by chance.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc

from errband.core.arrays import Bools, Ints
from errband.core.errors import ErrbandError
from errband.core.options import option
from errband.core.progress import notice
from errband.estimators.matching import last_digits, number_rows, pair_up, paired_keys
from errband.estimators.rows import Rows
from errband.tables.columns.schema import Schema

_BEYOND_CHANCE, _WITHIN_CHANCE = 1e-3, 0.05
_FINE = 0.01  # a chance of agreeing that is too small to believe even under a new identifier
_MOST_LONE_CORRECTIONS, _FEW_CHANGED, _MOST_OF = 2, 0.1, 0.8
_COPIED_RUN = 3


@dataclass(frozen=True)
class Overlap:
    """For each new row: whether the model has it, and the old row that it corrects, or -1."""

    known: Bools
    corrects: Ints


def find_overlap(old: Rows, new: Rows, schema: Schema, noise_sd: float) -> Overlap:
    """Compare aligned rows. `noise_sd` is the model's typical error."""
    comparison = _Comparison(old, new, *paired_keys(schema, old, new), noise_sd)
    return comparison.by_identifier() or comparison.by_content()


def count_lacking(old: Rows, new: Rows, schema: Schema, wanted: Bools) -> int:
    """Count the `wanted` old rows that `new` has neither as they are nor under their identifier."""
    before, now = paired_keys(schema, old, new)
    found = pair_up(now, before) >= 0
    for name in old.digests.keys() & new.digests.keys():
        namesake = pair_up(new.digests[name][:, None], old.digests[name][:, None])
        found |= (namesake >= 0) & (old.digests[name] != 0) & _differ_in_one(before, now[namesake])
    return int(np.sum(wanted & ~found))


@dataclass(frozen=True)
class _Comparison:
    """`before` and `now` are the old and the new rows' keys, with the target's last."""

    old: Rows
    new: Rows
    before: Ints
    now: Ints
    noise_sd: float

    def by_identifier(self) -> Overlap | None:
        """Return None if there is no identifier, or if its numbering has started again."""
        names = [
            name for name, ids in self.new.digests.items() if ids.all() and name in self.old.digests
        ]
        if not names:
            return None
        ids = [(self.old.digests[name], self.new.digests[name]) for name in names]
        same, (old_ids, new_ids) = max(
            ((pair_up(np.c_[a, self.before], np.c_[b, self.now]), (a, b)) for a, b in ids),
            key=lambda found: np.sum(found[0] >= 0),
        )
        known = same >= 0
        namesake = _pair_rest(old_ids[:, None], new_ids[:, None], self._rest(same), ~known)
        changed = namesake >= 0
        close = _differ_in_one(self.before[namesake[changed]], self.now[changed])
        if known.sum() + close.sum() < (known.sum() + changed.sum()) / 2:
            return None
        if changed.any() and not self._are_corrections(known, namesake):
            raise self._ambiguous(
                f"{self.new.cite(changed)} has the identifier of a row that the model has, but "
                "not its values. If they are new measurements, give them new identifiers"
            )
        if self._chance() < _FINE:  # the same log, numbered afresh
            known |= _pair_rest(self.before, self.now, self._rest(same), ~known & ~changed) >= 0
        return Overlap(known, namesake)

    def by_content(self) -> Overlap:
        """Leave out the old rows of a log that has grown, and keep replicates that agree."""
        same = pair_up(self.before, self.now)
        known, none = same >= 0, np.full(len(same), -1)
        if known.all() or not known.any():
            return Overlap(known, none)
        tail = bdtrc(known.sum() - 1, self._repeated().sum(), self._chance())
        if known.sum() == len(self.before) or tail < _BEYOND_CHANCE or self._continues_log():
            return Overlap(known, self._corrections(same))
        if tail < _WITHIN_CHANCE or known.sum() >= _MOST_OF * len(self.before):
            raise self._ambiguous(
                f"{self.new.cite(known)} equals a row that the model has, and may be that row or "
                "a replicate. Remove the old rows, or add a column that identifies each row"
            )
        notice(
            f"The model already has the same inputs and result as {self.new.cite(known)} of "
            f"{self.new.table.origin.source}. They are added as repeated measurements."
        )
        return Overlap(np.zeros_like(known), none)

    def _are_corrections(self, known: Bools, namesake: Ints) -> bool:
        """Tell a few changes in a log from a second run that reuses the first one's numbers."""
        same, changed = known.sum(), np.sum(namesake >= 0)
        if not same:
            return bool(changed <= _MOST_LONE_CORRECTIONS and 0 not in namesake)
        beyond = bdtrc(same - 1, same + changed, self._chance()) < _BEYOND_CHANCE
        return bool(changed <= _FEW_CHANGED * same or beyond)

    def _corrections(self, same: Ints) -> Ints:
        """Pair the old rows that a log has lost with new ones that differ from them in one cell."""
        lost, corrects = self._rest(same), np.full(len(same), -1)
        whole = lost.sum() <= max(1, (1 - _MOST_OF) * len(lost))
        if not whole:  # the log may start later than the model's rows, or end earlier
            lost[: same[same >= 0].min()] = lost[same.max() :] = False
        for column in reversed(range(self.now.shape[1])) if lost.any() else ():
            before, now = (np.delete(keys, column, axis=1) for keys in (self.before, self.now))
            found = _pair_rest(before, now, lost, (same < 0) & (corrects < 0))
            corrects = np.maximum(corrects, found)
            lost[found[found >= 0]] = False
        if corrects.max() >= 0 and (lost.any() or not whole):
            raise self._ambiguous(
                f"{self.new.cite(corrects >= 0)} is nearly a row that the model has, and may "
                "correct it. Give the whole log, or only the new rows"
            )
        return corrects

    def _chance(self) -> float:
        """Return the chance that a new result at an old setting equals one of the old results."""
        before, now = number_rows(self.before[:, :-1], self.now[:, :-1])
        repeated = self._repeated()
        if not repeated.any():
            return 0.0
        step = max(np.quantile(last_digits(part.y), 0.25) for part in (self.old, self.new))
        noise_sd = self.noise_sd
        # The model's errors include its misfit, so replicates that differ are a better guide.
        an_old = np.zeros(before.max() + 1)
        an_old[before] = self.old.y
        gaps = self.new.y[repeated] - an_old[now[repeated]]
        if np.mean(np.abs(gaps) > step / 2) > _FEW_CHANGED:
            noise_sd = min(noise_sd, float(np.sqrt(np.mean(gaps**2) / 2)))
        first = np.unique(number_rows(self.before)[0], return_index=True)[1]
        values, settings = np.unique(self.before[first, -1], return_counts=True)
        at = np.searchsorted(values, self.now[repeated, -1]).clip(max=len(values) - 1)
        common = (settings[at] - 1) / len(first) * (values[at] == self.now[repeated, -1])
        each = np.maximum(step / (2 * np.sqrt(np.pi) * noise_sd), common)
        return float(np.minimum(each * np.bincount(before[first])[now[repeated]], 1).mean())

    def _repeated(self) -> Bools:
        before, now = number_rows(self.before[:, :-1], self.now[:, :-1])
        return np.isin(now, before)

    def _continues_log(self) -> bool:
        """Say whether the new rows start with the last few old ones, in their order."""
        before, now = number_rows(self.before, self.now)
        starts = np.flatnonzero(before[: 1 - _COPIED_RUN] == now[0])
        runs = (before[start:] for start in starts[starts >= len(before) - len(now)])
        return any(np.array_equal(run, now[: len(run)]) and np.ptp(run) > 0 for run in runs)

    def _rest(self, partners: Ints) -> Bools:
        return ~np.isin(np.arange(len(self.before)), partners)

    def _ambiguous(self, problem: str) -> ErrbandError:
        return ErrbandError(
            f"In {self.new.table.origin.source}, {problem}. {option('allow_repeats', True)} adds "
            "every row as a new measurement."
        )


def _pair_rest(before: Ints, now: Ints, old: Bools, new: Bools) -> Ints:
    """Return `pair_up` of the marked rows alone, in positions among all the rows."""
    partners = np.full(len(now), -1)
    if old.any() and new.any():
        found = pair_up(before[old], now[new])
        partners[new] = np.where(found < 0, -1, np.flatnonzero(old)[found])
    return partners


def _differ_in_one(first: Ints, second: Ints) -> Bools:
    return (first != second).sum(axis=1) <= 1
