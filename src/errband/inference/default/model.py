"""The fitted default model: its predictions, its joint draws and its quick update."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.distributions.predictive import Predictive
from errband.distributions.warp import Warp
from errband.inference.default.calibration import Calibration, sides
from errband.inference.default.expert import misses
from errband.inference.default.experts import Experts
from errband.inference.default.extremes import Extremes
from errband.inference.default.gaps import Gaps
from errband.inference.default.input_range import InputRange

SPREAD, _USUAL_SPREAD = 3.0, 0.5


@dataclass(frozen=True)
class Diagnostics:
    """What the out-of-fold predictions showed. Errors are in standardised units of the target.

    `wild` and `suspect` are positions of rows: those far beyond all other targets, and those far
    from their prediction. `copies` counts the rows that were no evidence.
    """

    rows: int
    rmse: float
    baseline_rmse: float
    coverage: float
    half_width: float
    low_end: float  # one interval in twenty reaches below this
    wild: Ints
    suspect: Ints
    copies: int = 0


@dataclass(frozen=True)
class DefaultModel:
    """Everything that predicting needs, and what the fit found."""

    known: InputRange
    warp: Warp
    experts: Experts
    calibration: Calibration
    gaps: Gaps
    diagnostics: Diagnostics
    extremes: Extremes | None = None

    def predict(self, x: Floats) -> Predictive:
        """Predict standardised rows."""
        dist = self.predict_ordinary(x)
        return self.extremes.mixed(dist, x) if self.extremes else dist

    def predict_ordinary(self, x: Floats) -> Predictive:
        """Predict by the experts alone, which have seen no extreme target."""
        opinions, members = self.experts.ask(self.known.apply(x))
        location, noise, model = self.calibration.blend.apply(opinions)
        model += self._excess_spread(members, noise + model)[0]
        model += self.gaps.variance(x, self.known)
        return self.calibration.predictive(location, noise, model, self.warp)

    def draw(self, x: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Return (count, rows) joint draws of the latent function: a sum, as its variance is."""
        shown, blend = self.known.apply(x), self.calibration.blend
        opinions, locations = self.experts.ask(shown)
        location, noise, model = blend.apply(opinions)
        draws = self.gaps.draw(x, self.known, count, rng)
        shares = np.outer(blend.weights * blend.trust, np.ones(len(x)))
        shares[-1] += blend.novelty(opinions) / np.maximum(opinions.variance[-1], 1e-300)
        for (members, rows), share in zip(self.experts.members(shown), shares, strict=True):
            for member in members:
                draws += np.sqrt(share / len(members)) * member.draw(rows, count, rng)
        apart = np.sqrt(blend.disagreement * blend.weights)[:, None] * (
            opinions.location - location
        )
        loadings = np.vstack([apart, self._excess_spread(locations, noise + model)[1]])
        draws += rng.standard_normal((count, len(loadings))) @ loadings
        df = self.calibration.df
        draws *= np.sqrt(self.calibration.widening * df / (df - 2))
        dist = self.calibration.predictive(location, noise, model, self.warp)
        if self.extremes:
            ordinary = self.predict_ordinary(x)
            dist = self.extremes.mixed(ordinary, x)
            before, after = (replace(d, warp=Warp()).model_std() ** 2 for d in (ordinary, dist))
            draws += np.sqrt(np.maximum(after - before, 0)) * self.extremes.draw(x, count, rng)
        return draws + (dist.weights * dist.location).sum(axis=1)

    def updated(self, x: Floats, y: Floats, bounds: tuple[float, float]) -> Self:
        """Condition the last layers on more rows. The features and the calibration stay."""
        shown = self.known.apply(x)
        location, noise, _ = self.calibration.blend.apply(self.experts.ask(shown)[0])
        t = location + misses(self.warp.to_latent(y), location, sides(y, bounds))
        return replace(self, experts=self.experts.updated(shown, t, noise))

    def _excess_spread(self, members: list[Floats], variance: Floats) -> tuple[Floats, Floats]:
        """Return 3 max(s - variance/2, 0) for the spread s within the experts, and its loadings.

        A small spread is already part of the out-of-fold errors. A large one means new territory.
        """
        pairs = zip(self.calibration.blend.weights, members, strict=True)
        loadings = np.vstack([np.sqrt(w / len(m)) * (m - m.mean(axis=0)) for w, m in pairs])
        spread = (loadings**2).sum(axis=0)
        excess = SPREAD * np.maximum(spread - _USUAL_SPREAD * variance, 0)
        return excess, loadings * np.sqrt(excess / np.maximum(spread, 1e-300))
