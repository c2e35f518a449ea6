"""Choosing a batch from joint draws f of the function, one pick after another.

    to improve   gain(j) = E[max(0, f_j - the best f among the measured, pending and picked rows)]
    to explore   gain(j) = Σ_i cov(f_i, f_j)² / (var f_j + noise_j) / Σ_i var f_i

The first is expected improvement. The second is the share of the model variance at the reference
rows i that measuring j removes, the covariance being conditioned on the pending and picked rows.
Under either rule, a near-copy of a picked row has little left to gain.
"""

import numpy as np

from errband.core.arrays import Floats, Ints

_SOFTNESS = 0.01  # of the draws' spread
_CRUMB = 0.02  # of the best row's gain


def improve(
    draws: Floats, best: Floats, pending: int, count: int, places: Floats, forced: bool = False
) -> tuple[Ints, Floats]:
    """Pick `count` columns of `draws` (size, rows) to beat `best` (size,), and give their gains.

    The first `pending` columns count as picked, and if `forced`, the next is the first pick.
    `places` (rows, d) says where the rows lie.
    """
    lead, softness = draws - best[:, None], _SOFTNESS * draws.std() + np.finfo(float).tiny
    # A rounded max(lead, 0), which still ranks the rows that beat the best in no draw.
    worth = (lead + np.hypot(lead, softness)) / 2
    reached, alone = np.zeros((len(draws), 1)), worth.mean(axis=0)
    free, distance = np.ones(len(alone), bool), np.full(len(alone), np.inf)
    picks, gains = [], []
    for step in range(pending + count):
        pick = step
        if step >= pending:
            gain = np.maximum(worth - reached, 0).mean(axis=0)
            # The last crumbs of gain lie beside earlier picks. A good row elsewhere is the better
            # use of an experiment, since the model may be wrong.
            spent = gain[free].max() < _CRUMB * alone.max()
            merit = alone * np.sqrt(distance) if spent else gain
            if not (forced and step == pending):
                pick = int(np.argmax(np.where(free, merit, -np.inf)))
            picks.append(pick)
            gains.append(gain[pick])
        reached, free[pick] = np.maximum(reached, worth[:, [pick]]), False
        distance = np.minimum(distance, ((places - places[pick]) ** 2).sum(axis=1))
    return np.array(picks), np.array(gains)


def explore(
    draws: Floats, noise_variance: Floats, reference: Floats, pending: int, count: int
) -> tuple[Ints, Floats]:
    """Pick `count` columns of `draws` (size, rows) to learn about the draws `reference`.

    The first `pending` columns count as picked. The gains are returned with the picks.
    """
    loadings, targets = ((d - d.mean(axis=0)) / np.sqrt(len(d)) for d in (draws, reference))
    covariance, total = targets.T @ loadings, (targets**2).sum() + np.finfo(float).tiny
    variance, free = (loadings**2).sum(axis=0), np.ones(len(noise_variance), bool)
    noise_variance = noise_variance + 1e-9 * variance + np.finfo(float).tiny
    explained = np.zeros((pending + count, len(variance)))  # rows of a Cholesky factor
    picks, gains = [], []
    for step in range(pending + count):
        pick, spread = step, np.maximum(variance, 0) + noise_variance
        if step >= pending:
            gain = np.einsum("ij,ij->j", covariance, covariance) / spread / total
            pick = int(np.argmax(np.where(free, gain, -np.inf)))
            picks.append(pick)
            gains.append(gain[pick])
        with_pick = loadings[:, pick] @ loadings - explained[:step, pick] @ explained[:step]
        explained[step] = with_pick / np.sqrt(spread[pick])
        covariance -= np.outer(covariance[:, pick] / np.sqrt(spread[pick]), explained[step])
        variance -= explained[step] ** 2
        free[pick] = False
    return np.array(picks), np.array(gains)
