"""A fitted expert as it is stored: its members, and the parts that it plays."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

import numpy as np

from errband.core.arrays import Array, Floats
from errband.inference.default.input_range import Ramps
from errband.inference.default.prediction import Prediction
from errband.inference.default.predictors import Predictor


class Role(StrEnum):
    """What an expert does besides giving a location and a variance to the blend."""

    NOISE_SHAPE = "noise_shape"  # its log noise says how the noise varies between rows
    LOCAL = "local"  # its log noise includes its variance, as unresolved detail looks like noise
    NOISE_LEVEL = "noise_level"  # its log noise is the first guess at the noise's size
    NOVELTY = "novelty"  # its variance notices new combinations, and is trusted separately
    JUMPS = "jumps"  # it follows jumps, so its weight says how rough the function is
    BOUNDS = "bounds"  # it learns from targets at a bound; the others wait for its estimates
    SPAN = "span"  # among more inputs than rows, its variance covers what they do not span
    PILOT = "pilot"  # its quick fits choose the target's transform, and judge records


@dataclass(frozen=True)
class Expert:
    """Members whose predictions are averaged. They see the inputs through any `ramps`."""

    roles: tuple[Role, ...]
    members: tuple[Predictor, ...]
    ramps: Ramps | None = None

    def predict(self, x: Array) -> tuple[Prediction, Floats]:
        """Return the members' mean prediction, and each one's location, (members, rows)."""
        inputs = self._inputs(x)
        each = np.array([member.predict(inputs) for member in self.members])
        return Prediction._make(each.mean(axis=0)), each[:, 0]

    def draw(self, x: Array, count: int, rng: np.random.Generator) -> Floats:
        """Return (count, rows) joint departures of the function, with the predicted variance."""
        inputs = self._inputs(x)
        draws = (member.draw(inputs, count, rng) for member in self.members)
        return sum(draws, np.zeros(())) / np.sqrt(len(self.members))

    def updated(self, x: Array, y: Floats, noise_variance: Floats) -> Self:
        """Condition the last layers or the leaves on more rows."""
        inputs = self._inputs(x)
        members = (member.updated(inputs, y, noise_variance) for member in self.members)
        return replace(self, members=tuple(members))

    def _inputs(self, x: Array) -> Array:
        return self.ramps.apply(x) if self.ramps else x
