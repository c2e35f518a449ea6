"""What a predictor says of some rows, and how many of their targets are tied."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from errband.core.arrays import Array, Floats, Ints


class Prediction(NamedTuple):
    """The function, its variance, and the log of the noise's scale.

    Each is (rows,) for one expert, and (experts, rows) for several.
    """

    location: Floats
    variance: Floats
    log_noise: Floats

    def take(self, rows: Ints) -> "Prediction":
        """Select rows by position."""
        return Prediction._make(part[..., rows] for part in self)


class Member:
    """What the kinds of predictor share. Each gives `predict_into`."""

    def predict_into(self, x: Array, out: Floats) -> None:
        """Write the parts of a `Prediction` of the rows `x` to `out`, (3, rows)."""
        raise NotImplementedError

    def predict(self, x: Array) -> Prediction:
        """Predict rows."""
        self.predict_into(x, out := np.empty((3, len(x))))
        return Prediction._make(out)


def join(predictions: Sequence[Prediction]) -> Prediction:
    """Put the rows of several predictions one after another."""
    return Prediction._make(np.concatenate(predictions, axis=1))


def stack(predictions: Sequence[Prediction]) -> Prediction:
    """Put several experts' predictions of the same rows side by side."""
    return Prediction._make(np.stack(predictions, axis=1))


def tied_share(y: Floats, side: Floats) -> float:
    """Return the share of the targets that repeat the commonest value that is not a bound.

    A likelihood would shrink onto a value that many have.
    """
    return float(np.unique(y[side == 0], return_counts=True)[1].max(initial=1) - 1) / len(y)


def mostly_tied(y: Floats, side: Floats) -> bool:
    """Say whether most targets are one value, not a bound."""
    return tied_share(y, side) >= 0.5
