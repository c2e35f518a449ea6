"""Among very many groups of inputs, keep those that matter most, and join the rest into one."""

from dataclasses import replace

import numpy as np

from errband.core.arrays import Floats
from errband.explaining.mixing import Mixer

MOST_GROUPS = 40
_MOST_BINS, _PREDICTIONS = 4 * MOST_GROUPS, 4000  # in a round


def screened(mixer: Mixer, rng: np.random.Generator) -> tuple[list[list[int]], list[int]]:
    """Return the groups to explain one by one, and the columns of all the others.

    Each round swaps bins of groups between rows, and keeps the bins that move the answers most.
    """
    kept = np.arange(len(mixer.groups))
    while len(kept) > MOST_GROUPS:
        bins = np.array_split(rng.permutation(kept), min(len(kept), _MOST_BINS))
        columns = [[column for at in each for column in mixer.groups[at]] for each in bins]
        best = np.argsort(-_influence(mixer, columns, rng), kind="stable")[:MOST_GROUPS]
        kept = np.sort(np.concatenate([bins[at] for at in best]))
    groups = [mixer.groups[at] for at in kept]
    return groups, _columns_outside(mixer, groups)


def _influence(mixer: Mixer, bins: list[list[int]], rng: np.random.Generator) -> Floats:
    """Return how far swapping each bin moves the prediction and the width, in mean squares."""
    own, other = rng.integers(len(mixer.table), size=(2, _PREDICTIONS // len(bins), 1))
    swapped = np.eye(len(bins) + 1, dtype=bool)  # the last line swaps nothing
    swapped[-1] = False
    binned = replace(mixer, groups=[*bins, _columns_outside(mixer, bins)])
    answers = binned.answers(np.where(swapped[:, None], other, own))
    return ((answers[:-1] - answers[-1]) ** 2).mean(axis=1).sum(axis=1)


def _columns_outside(mixer: Mixer, groups: list[list[int]]) -> list[int]:
    return sorted(set().union(*mixer.groups).difference(*groups))
