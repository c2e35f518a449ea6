"""From blended predictions to a distribution whose 90% intervals hold 90% of held-out rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from errband.core.arrays import Floats
from errband.distributions.operations import on_scale
from errband.distributions.predictive import Predictive
from errband.distributions.warp import Warp
from errband.inference.default import modes
from errband.inference.default.blend import Blended
from errband.inference.default.modes import Modes
from errband.inference.default.prediction import mostly_tied
from errband.inference.default.settings import Settings
from errband.inference.observations import Observations

_FEWEST_PAIRS, _MOST_SHARE = 20, 0.5


@dataclass(frozen=True)
class Calibration:
    """The noise's modes if it has any, the tails, and a last factor on the squared scale."""

    modes: Modes | None
    df: float
    widening: float

    @classmethod
    def fit(
        cls,
        blended: Blended,
        df: float,
        observed: Observations,
        bounds: tuple[float, float],
        independent: int,
        settings: Settings,
    ) -> Self:
        """Fit to out-of-fold predictions of latent targets. `df` is the blend's.

        `independent` counts the rows, or the groups. With few of them, the size of the errors is
        itself unsure, so the tails get heavier and the scale wider.
        """
        t, side, shape = observed.values, observed.side, None
        if settings.noise_modes:
            parts = np.array([blended.location, blended.noise, blended.model])
            shape = Modes.fit(parts, df, t, side, settings.narrowest_mode)
        calibration = cls(shape, modes.DF if shape else df, 1.0)
        low, high = np.log(1.0 if mostly_tied(t, side) else 0.25), np.log(4.0)
        for _ in range(10):
            factor = np.exp((low + high) / 2)
            dist = replace(calibration, widening=factor).predictive(blended)
            inside = on_scale(dist, Warp(), bounds).covers(t)
            low, high = (np.log(factor), high) if inside.mean() < 0.9 else (low, np.log(factor))
        widening, df = factor ** (len(t) / (len(t) + settings.trusted_rows)), calibration.df
        if settings.widen_for_few_rows:
            widening *= (independent + 1) / max(independent - 3, 1.5)
            df = max(1 / (1 / df + 1 / independent), 3.0)
        return replace(calibration, df=float(df), widening=float(widening))

    def for_average(self, own: Blended, second: Floats, t: Floats, members: int) -> Self:
        """Narrow the scale from one member's errors to those of the mean of `members`.

        `second` holds other blind members' locations for the rows of `own`. If the members differ
        by a share s of the squared error, a pair's is 1 - s/2 of it, and k members' 1 - s + s/k.
        """
        if len(t) < _FEWEST_PAIRS:
            return self
        errors = (t - np.array([own.location, second])) / np.sqrt(own.noise + own.model)
        alone, paired = (np.minimum(np.abs(e), 4).mean() for e in (errors, errors.mean(axis=0)))
        share = float(np.clip(2 * (1 - (paired / alone) ** 2), 0, _MOST_SHARE))
        return replace(self, widening=self.widening * (1 - share + share / members))

    def predictive(self, blended: Blended) -> Predictive:
        """Build the distribution, on the latent scale."""
        centres, noises, weights = (
            self.modes.apply(blended.location, blended.noise)
            if self.modes
            else (blended.location[None], blended.noise[None], np.ones((1, 1)))
        )
        noise, model = self.widening * noises.T, self.widening * blended.model[:, None]
        return Predictive(centres.T, noise, model, self.df, weights.T, modes=True)
