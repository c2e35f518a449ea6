"""Choosing a batch from joint draws f of the function, one pick after another.

    to improve   gain(j) = E[max(0, f_j - the best f among the measured, pending and picked rows)]
    to explore   gain(j) = Σ_i cov(f_i, f_j)² / (var f_j + noise_j) / Σ_i var f_i

The first is expected improvement. The second is the share of the model variance at the reference
rows i that measuring j removes, the covariance being conditioned on the pending and picked rows.
With several targets, their shares are averaged. Each gain is multiplied by the row's weight, such
as its chance of giving a result.

Under either rule, a near-copy of a picked row has little left to gain.
"""

from collections.abc import Sequence

import numpy as np

from errband.core.arrays import Bools, Floats, Ints

_SOFTNESS = 0.002  # of the span of the worths


def rounded_lead(lead: Floats, span: float) -> Floats:
    """Return a rounded max(lead, 0), which still ranks the rows that lead in no draw."""
    return (lead + np.sqrt(lead * lead + (_SOFTNESS * span) ** 2)) / 2


def improve(
    leads: Floats,
    weights: Floats,
    pending: int,
    count: int,
    places: Floats,
    crumb: float,
    forced: bool = False,
) -> tuple[Ints, Bools]:
    """Pick `count` columns of `leads` (size, rows), which hold `rounded_lead`s over the best.

    The first `pending` columns count as picked, and if `forced`, the next is the first pick.
    `places` (rows, d) says where the rows lie. Once no row adds the share `crumb` of the best
    row's gain, picks are made to spread the batch out, and are marked.
    """
    reached, alone = np.zeros((len(leads), 1)), leads.mean(axis=0) * weights
    free, distance = np.ones(len(alone), bool), np.full(len(alone), np.inf)
    picks, spread = [], []
    for step in range(pending + count):
        pick = step
        if step >= pending:
            gain = (np.maximum(leads, reached).mean(axis=0) - reached.mean()).clip(0) * weights
            # The last crumbs of gain lie beside earlier picks. A good row elsewhere is the better
            # use of an experiment, since the model may be wrong.
            spent = gain[free].max() < crumb * alone.max()
            merit = alone * np.sqrt(distance) if spent else gain
            if not (forced and step == pending):
                pick = int(np.argmax(np.where(free, merit, -np.inf)))
            picks.append(pick)
            spread.append(spent)
        reached, free[pick] = np.maximum(reached, leads[:, [pick]]), False
        distance = np.minimum(distance, ((places - places[pick]) ** 2).sum(axis=1))
    return np.array(picks), np.array(spread)


def added_gains(leads: Floats) -> Floats:
    """Return what each column of `leads` (size, rows), none below 0, adds to those before it."""
    return np.diff(np.maximum.accumulate(leads, axis=1).mean(axis=0), prepend=0)


class Doubt:
    """What measuring each column of `draws` (size, rows) would teach of the draws `reference`."""

    def __init__(self, draws: Floats, noise_variance: Floats, reference: Floats) -> None:
        self._loadings, targets = ((d - d.mean(0)) / np.sqrt(len(d)) for d in (draws, reference))
        self._covariance = targets.T @ self._loadings
        self._total = (targets**2).sum() + np.finfo(float).tiny
        self._variance = (self._loadings**2).sum(axis=0)
        self._noise_variance = noise_variance + 1e-9 * self._variance + np.finfo(float).tiny
        self._explained = np.zeros((0, len(noise_variance)))  # rows of a Cholesky factor

    def gains(self) -> Floats:
        """Return the share of the reference's variance that each row would remove."""
        removed = np.einsum("ij,ij->j", self._covariance, self._covariance)
        return removed / (self._variance.clip(0) + self._noise_variance) / self._total

    def measure(self, row: int) -> None:
        """Condition on one measurement of a row."""
        sd = np.sqrt(max(self._variance[row], 0) + self._noise_variance[row])
        with_row = self._loadings[:, row] @ self._loadings
        explained = (with_row - self._explained[:, row] @ self._explained) / sd
        self._covariance -= np.outer(self._covariance[:, row] / sd, explained)
        self._variance -= explained**2
        self._explained = np.vstack([self._explained, explained])


def explore(
    doubts: Sequence[Doubt], weights: Floats, pending: int, count: int
) -> tuple[Ints, Floats]:
    """Pick `count` rows to learn about each target. The first `pending` count as picked."""
    free, picks, gains = np.ones(len(weights), bool), [], []
    for step in range(pending + count):
        pick = step
        if step >= pending:
            gain = np.mean([doubt.gains() for doubt in doubts], axis=0) * weights
            pick = int(np.argmax(np.where(free, gain, -np.inf)))
            picks.append(pick)
            gains.append(gain[pick])
        for doubt in doubts:
            doubt.measure(pick)
        free[pick] = False
    return np.array(picks), np.array(gains)
