"""The fitted default model: the blended experts, and the parts that only some tables need.

All is on the latent scale, from which the estimator's `Target` leads to the user's units.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.core.errors import ErrbandError
from errband.distributions.operations import carried_draws
from errband.distributions.predictive import Predictive
from errband.inference.default.atom import Atom
from errband.inference.default.blended_model import BlendedModel
from errband.inference.default.diagnostics import Diagnostics
from errband.inference.default.extremes import Extremes
from errband.inference.default.forward import Forward
from errband.inference.default.known_noise import KnownNoise
from errband.inference.observations import Observations

_EXTREME = 10  # standard deviations


@dataclass(frozen=True)
class DefaultModel:
    """`ordinary` has learnt neither the `extremes` nor the rows at the `atom`.

    `forward` carries all of them to times later than the training rows'. They all see the inputs
    in this `order`, if there is one. A new row of `full_weight` counts as one measurement.
    """

    ordinary: BlendedModel
    diagnostics: Diagnostics
    extremes: Extremes | None = None
    atom: Atom | None = None
    forward: Forward | None = None
    order: Ints | None = None
    full_weight: float = 1.0

    def __post_init__(self) -> None:
        if self.order is not None and sorted(self.order.tolist()) != list(range(self.order.size)):
            raise ErrbandError("The order of the inputs does not name each of them once.")

    @property
    def known_noise(self) -> KnownNoise | None:
        """What a measurement adds, if the training rows had sds."""
        return self.ordinary.known_noise

    def predict(self, x: Floats) -> Predictive:
        """Predict standardised rows, without the `known_noise`."""
        x = self._ordered(x)
        return self.forward.predict(self._predict, x) if self.forward else self._predict(x)

    def draw(self, x: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Return (count, rows) joint draws of the function."""
        x = self._ordered(x)
        if not self.forward:
            return self._draw(x, count, rng)
        present = self.forward.at_the_end(self.forward.timed(x))
        draws = self._draw(present, count, rng)
        shared = self.forward.draw(x, count, rng)
        return carried_draws(
            draws, self._predict(present), self.forward.predict(self._predict, x), shared
        )

    def updated(self, x: Floats, observed: Observations) -> Self:
        """Condition the last layers on more rows. The features and the calibration stay."""
        if self.forward:
            raise ErrbandError(
                "A quick update cannot move on a model that is calibrated forwards in time. Refit "
                "it, or recalibrate it."
            )
        x, observed = (
            self._ordered(x),
            replace(observed, weights=observed.weight / self.full_weight),
        )
        atom = self.atom and self.atom.updated(x, observed)
        if self.atom:
            rest = np.flatnonzero(~self.atom.holds(observed))
            x, observed = x[rest], observed.take(rest)
        # Near an extreme row the intervals allow such a result, but the experts must not learn it.
        if self.extremes and len(x) and self.ordinary.surprises(x, observed).max() > _EXTREME:
            raise ErrbandError(
                "A quick update cannot learn a result as extreme as the outliers among the "
                "training rows. Refit instead."
            )
        ordinary = self.ordinary.updated(x, observed) if len(x) else self.ordinary
        return replace(self, ordinary=ordinary, atom=atom)

    def logged_inputs(self) -> list[int]:
        """Return the positions of the inputs that the experts see as logs."""
        return (
            [] if self.order is None else self.order[list(self.ordinary.stretch.columns)].tolist()
        )

    def _ordered(self, x: Floats) -> Floats:
        return x if self.order is None else x.take(self.order, axis=1)

    def _predict(self, x: Floats) -> Predictive:
        dist = self.ordinary.predict(x)
        dist = self.extremes.mixed(dist, x) if self.extremes else dist
        return self.atom.mixed(dist, self.atom.detector.predict(x)) if self.atom else dist

    def _draw(self, x: Floats, count: int, rng: np.random.Generator) -> Floats:
        draws = self.ordinary.draw(x, count, rng)
        if self.extremes:
            plain = self.ordinary.predict(x)
            shared = self.extremes.draw(x, count, rng)
            draws = carried_draws(draws, plain, self.extremes.mixed(plain, x), shared)
        return self.atom.draw(x, draws, count, rng) if self.atom else draws
