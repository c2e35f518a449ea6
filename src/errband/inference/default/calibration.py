"""From the experts' opinions to a distribution whose 90% intervals hold 90% of held-out rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from errband.core.arrays import Floats
from errband.distributions.predictive import Predictive
from errband.distributions.warp import Warp
from errband.inference.default import modes
from errband.inference.default.blend import Blend, fit_blend
from errband.inference.default.expert import Opinion, is_piled
from errband.inference.default.modes import Modes

_TRUSTED_ROWS = 100  # the number at which the rows' own 90% point gets half the say
_FEWEST_PAIRS, _MOST_SHARE = 20, 0.5


@dataclass(frozen=True)
class Calibration:
    """The blend, the noise's modes if it has any, and a last factor on the squared scale."""

    blend: Blend
    modes: Modes | None
    df: float
    widening: float

    @classmethod
    def fit(
        cls, opinions: Opinion, t: Floats, bounds: tuple[float, float], independent: int
    ) -> Self:
        """Fit to out-of-fold opinions of the latent targets `t`.

        `independent` counts the rows, or the groups. With few of them, the size of the errors is
        itself unsure, so the tails get heavier and the scale wider.
        """
        side = sides(t, bounds)
        blend = fit_blend(opinions, t, side)
        parts = blend.apply(opinions)
        shape = Modes.fit(np.array(parts), blend.df, t, side)
        calibration = cls(blend, shape, modes.DF if shape else blend.df, 1.0)
        low, high = np.log(1.0 if is_piled(t, side) else 0.25), np.log(4.0)
        for _ in range(10):
            factor = np.exp((low + high) / 2)
            dist = replace(calibration, widening=factor).predictive(*parts, Warp())
            inside = replace(dist, bounds=bounds).covers(t)
            low, high = (np.log(factor), high) if inside.mean() < 0.9 else (low, np.log(factor))
        widening = factor ** (len(t) / (len(t) + _TRUSTED_ROWS))
        widening *= (independent + 1) / max(independent - 3, 1.5)
        df = max(1 / (1 / calibration.df + 1 / independent), 3.0)
        return replace(calibration, df=float(df), widening=float(widening))

    def for_average(self, own: Opinion, second: Floats, t: Floats, members: int) -> Self:
        """Narrow the scale from one member's errors to those of the mean of `members`.

        `second` holds other blind members' locations for the rows of `own`. If the members differ
        by a share s of the squared error, a pair's is 1 - s/2 of it, and k members' 1 - s + s/k.
        """
        if len(t) < _FEWEST_PAIRS:
            return self
        location, noise, model = self.blend.apply(own)
        other = location + self.blend.weights[:-1] @ (second - own.location[:-1])
        errors = (t - np.array([location, other])) / np.sqrt(noise + model)
        alone, paired = (np.minimum(np.abs(e), 4).mean() for e in (errors, errors.mean(axis=0)))
        share = float(np.clip(2 * (1 - (paired / alone) ** 2), 0, _MOST_SHARE))
        return replace(self, widening=self.widening * (1 - share + share / members))

    def predictive(self, location: Floats, noise: Floats, model: Floats, warp: Warp) -> Predictive:
        """Build the distribution from the blend's three terms, each (rows,)."""
        centres, noises, weights = (
            self.modes.apply(location, noise)
            if self.modes
            else (location[None], noise[None], np.ones((1, 1)))
        )
        terms = (self.widening * noises.T, self.widening * model[:, None])
        return Predictive(centres.T, *terms, self.df, weights.T, modes=True, warp=warp)


def sides(y: Floats, bounds: tuple[float, float]) -> Floats:
    """Return -1 for a target at the lower bound, 1 at the upper, and otherwise 0."""
    return (y >= bounds[1]).astype(np.float64) - (y <= bounds[0])
