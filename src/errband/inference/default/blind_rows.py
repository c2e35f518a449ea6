"""The rows that the experts predicted without having learnt them, which all calibration uses."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from errband.core.arrays import Floats, Ints, Singles
from errband.inference.default.blend import Blend, Blended
from errband.inference.default.prediction import Prediction, stack
from errband.inference.default.task import FittedExpert, Task
from errband.inference.default.tilt import Tilt
from errband.inference.observations import Observations


@dataclass(frozen=True)
class BlindRows:
    """The rows' positions, their inputs and latent targets, and each expert's prediction."""

    rows: Ints
    x: Singles
    observed: Observations
    predictions: Prediction

    @classmethod
    def of(cls, task: Task, fitted: Mapping[str, FittedExpert]) -> Self:
        """Gather every fold's rows."""
        rows = np.concatenate([task.held_out(fold) for fold in task.fold_numbers])
        predictions = stack([each.out_of_fold for each in fitted.values()])
        return cls(rows, task.x[rows], task.observed.take(rows), predictions)

    def take(self, at: Ints) -> Self:
        """Select by position among these rows."""
        parts = (self.observed.take(at), self.predictions.take(at))
        return type(self)(self.rows[at], self.x[at], *parts)

    def blended(self, blend: Blend, tilt: Tilt | None) -> Blended:
        """Blend the experts' predictions."""
        blended = blend.apply(self.predictions)
        return tilt.apply(blended, self.x) if tilt else blended

    def paired(self, task: Task, fitted: Mapping[str, FittedExpert]) -> tuple[Self, Floats]:
        """Return the rows that a second member was blind to, and each expert's second location."""
        pairs = np.concatenate([task.paired(fold) for fold in task.fold_numbers])
        exact = task.observed.side[pairs] == 0  # at a bound, the error is not known
        order = np.argsort(self.rows)
        first = self.take(order[np.searchsorted(self.rows, pairs[exact], sorter=order)])
        second = [
            own if each.second_locations is None else each.second_locations[exact]
            for each, own in zip(fitted.values(), first.predictions.location, strict=True)
        ]
        return first, np.array(second)
