"""A fitted expert as it is stored: its members, and the parts that it plays."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

import numpy as np

from errband.core.arrays import Array, Floats
from errband.core.errors import ErrbandError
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

    def __post_init__(self) -> None:
        if not self.members:
            raise ErrbandError("An expert has no members.")

    def predict(self, x: Array) -> tuple[Prediction, Floats]:
        """Return the members' mean prediction, and each one's location, (members, rows)."""
        self.predict_into(x, each := np.empty((len(self.members), 3, len(x))))
        return Prediction._make(each.mean(axis=0)), each[:, 0]

    def predict_into(self, x: Array, out: Floats) -> None:
        """Write each member's prediction to `out`, (members, 3, rows)."""
        inputs = self._inputs(x)
        for at, member in enumerate(self.members):
            member.predict_into(inputs, out[at])

    def draw(self, x: Array, variances: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Return (count, rows) joint departures of the function, given the members' variances."""
        inputs, pairs = self._inputs(x), zip(self.members, variances, strict=True)
        draws = (member.draw(inputs, count, rng, variance) for member, variance in pairs)
        return sum(draws, np.zeros(())) / np.sqrt(len(self.members))

    def updated(self, x: Array, y: Floats, noise_variance: Floats, worth: Floats) -> Self:
        """Condition the last layers on more rows by their noise, and the rest by their `worth`."""
        inputs = self._inputs(x)
        members = (member.updated(inputs, y, noise_variance, worth) for member in self.members)
        return replace(self, members=tuple(members))

    def _inputs(self, x: Array) -> Array:
        return self.ramps.apply(x) if self.ramps else x
