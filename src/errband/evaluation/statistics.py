"""Comparing models over splits, after Demšar 2006.

With k models ranked on each of n splits, two mean ranks differ at level α when they are more than

    CD = q(1 − α; k, ∞) / √2 · √(k (k + 1) / 6n)

apart (Nemenyi's test), q being a quantile of the studentised range.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy import stats

from errband.core.arrays import Floats

SIGNIFICANCE = 0.05


class Estimate(NamedTuple):
    """A mean and its standard error, which is NaN when there is only one value."""

    mean: float
    error: float


class Verdict(NamedTuple):
    """What a change does to a score, and the two-sided p-value behind that."""

    effect: Literal["improves", "worsens", "not significant"]
    p_value: float


@dataclass(frozen=True)
class Ranking:
    """Mean ranks, where 1 is best, with Friedman's test that all models rank alike."""

    ranks: tuple[Estimate, ...]
    p_value: float
    critical_difference: float

    def ties(self) -> list[tuple[float, float]]:
        """The lowest and highest mean rank of each largest group that cannot be told apart."""
        means = sorted(rank.mean for rank in self.ranks)
        if not self.p_value < SIGNIFICANCE:
            return [(means[0], means[-1])]
        groups, reached = [], 0
        for first, low in enumerate(means):
            last = max(i for i, mean in enumerate(means) if mean - low <= self.critical_difference)
            if last > max(first, reached):
                groups.append((low, means[last]))
                reached = last
        return groups


def mean_and_error(values: Sequence[float] | Floats) -> Estimate:
    """The mean of `values`, and their sample standard deviation over √n."""
    sample = np.asarray(values, dtype=float)
    with np.errstate(invalid="ignore", over="ignore"):
        spread = sample.std(ddof=1) if len(sample) > 1 else math.nan
        return Estimate(float(sample.mean()), float(spread / math.sqrt(len(sample))))


def rank_models(scores: Floats) -> Ranking:
    """Rank two or more models by `scores` (splits, models), where higher is better."""
    splits, models = scores.shape
    ranks = stats.rankdata(-scores, axis=1)
    return Ranking(
        tuple(mean_and_error(column) for column in ranks.T),
        _friedman(ranks),
        critical_difference(models, splits),
    )


def critical_difference(models: int, splits: int) -> float:
    """Nemenyi's CD at the 5% level."""
    quantile = stats.studentized_range.ppf(1 - SIGNIFICANCE, models, np.inf) / math.sqrt(2)
    return float(quantile * math.sqrt(models * (models + 1) / (6 * splits)))


def paired_verdict(changed: Floats, unchanged: Floats) -> Verdict:
    """Wilcoxon's signed-rank test on scores paired by split, where higher is better.

    The direction comes from the signed ranks, like the p-value: the mean difference can point the
    other way when one split is catastrophic.
    """
    differs = changed != unchanged
    differences = changed[differs] - unchanged[differs]
    if not len(differences):
        return Verdict("not significant", 1.0)
    signed_ranks = np.sign(differences) * stats.rankdata(np.abs(differences))
    p_value = float(stats.wilcoxon(signed_ranks).pvalue)
    if p_value >= SIGNIFICANCE:
        return Verdict("not significant", p_value)
    return Verdict("improves" if signed_ranks.sum() > 0 else "worsens", p_value)


def _friedman(ranks: Floats) -> float:
    if (ranks == ranks[:, :1]).all():
        return 1.0
    if ranks.shape[1] > 2:
        return float(stats.friedmanchisquare(*ranks.T).pvalue)
    # SciPy's test needs three models. With two, Friedman's test is the sign test.
    wins, losses = (ranks[:, 0] < ranks[:, 1]).sum(), (ranks[:, 0] > ranks[:, 1]).sum()
    return float(stats.binomtest(int(wins), int(wins + losses)).pvalue)
