"""A quadratic stand-in for the model, whose Sobol indices and Shapley values have closed forms.

    g = c + w·h + ½ hᵀQh

h holds a row's basis functions, and Q is symmetric and links only those of different groups. No
figure is the stand-in's alone. It is a control variate: the model's figure is estimated from a
sample, and then corrected by the error that the same sample makes for g.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.explaining.basis import Basis

_PAIRED_GROUPS, _PAIRED_FUNCTIONS = 5, 6


@dataclass(frozen=True)
class Surrogate:
    """`linear` is w. `paired` lists the functions that interact, and `quadratic` is Q for those."""

    basis: Basis
    linear: Floats
    paired: Ints
    quadratic: Floats

    @classmethod
    def fit(cls, basis: Basis, h: Floats, y: Floats, interaction: Floats) -> Self:
        """Fit `y`, with products among the groups that have the most `interaction`."""
        owners, leading = basis.owners, np.argsort(-interaction)[:_PAIRED_GROUPS]
        rank_in_group = np.arange(len(owners)) - np.searchsorted(owners, owners)
        paired = np.flatnonzero(np.isin(owners, leading) & (rank_in_group < _PAIRED_FUNCTIONS))
        first, second = np.nonzero(owners[paired, None] < owners[paired])
        weights = _ridge(np.hstack([h, h[:, paired[first]] * h[:, paired[second]]]), y)
        quadratic = np.zeros((len(paired), len(paired)))
        quadratic[first, second] = quadratic[second, first] = weights[len(owners) :]
        return cls(basis, weights[: len(owners)], paired, quadratic)

    def __call__(self, h: Floats) -> Floats:
        """Return g - c."""
        return (h * (self.linear + self._slopes(h) / 2)).sum(axis=-1)

    def variances(self, h: Floats, weights: Floats) -> Floats:
        """Return the variance of g, then each group's alone, then each group's in total.

        Each group is drawn on its own from the rows `h`, with chances `weights`, (rows, groups).
        """
        weights, groups = weights[:, self.basis.owners], self.basis.by_group
        mean = (weights * h).sum(axis=0)
        centred = (h - mean) * np.sqrt(weights)
        alone = (groups(centred * (self.linear + self._slopes(mean))) ** 2).sum(axis=0)
        owners, own = self.basis.owners[self.paired], centred[:, self.paired]
        product = self.quadratic @ (own.T @ own * (owners[:, None] == owners))
        in_pairs = np.bincount(owners, np.diag(product @ product), len(alone))
        return np.r_[alone.sum() + in_pairs.sum() / 2, alone, alone + in_pairs]

    def shapley(self, h: Floats, start: Floats) -> Floats:
        """Share out g(h) - g(start) among the groups. The two broadcast against each other."""
        return self.basis.by_group((h - start) * (self.linear + self._slopes(h + start) / 2))

    def mean_shapley(self, h: Floats, reference: Floats) -> Floats:
        """Average `shapley` over starts at all the reference rows, whose mean is zero."""
        origin = np.zeros(len(self.linear))
        return self.shapley(h, origin) - self.shapley(reference, origin).mean(axis=0)

    def _slopes(self, h: Floats) -> Floats:
        """Return Qh."""
        slopes = np.zeros(h.shape)
        slopes[..., self.paired] = h[..., self.paired] @ self.quadratic
        return slopes


def _ridge(x: Floats, y: Floats) -> Floats:
    """Regress with a penalty in step with what is left unexplained, so an exact fit stays exact."""
    x, y = x - x.mean(axis=0), y - y.mean()
    gram, moments, identity = x.T @ x, x.T @ y, np.eye(x.shape[1])
    slight = 1e-10 * len(x)
    errors = y - x @ np.linalg.solve(gram + slight * identity, moments)
    unexplained = errors @ errors / (y @ y or 1)
    return np.linalg.solve(gram + (slight + unexplained * x.shape[1]) * identity, moments)
