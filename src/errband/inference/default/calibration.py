"""From blended predictions to a distribution whose intervals and mean are true of held-out rows."""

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
from errband.inference.likelihood import for_few_rows
from errband.inference.observations import Observations

_FEWEST_PAIRS, _MOST_SHARE = 20, 0.75
_CLEAR_BIAS = 1.0  # standard errors
_TRIAL_SHIFT, _MOST_SHIFT = 0.1, 1.5


@dataclass(frozen=True)
class Calibration:
    """The noise's modes if it has any, the tails, and a last factor on the squared scale.

    `narrowing` is the share of a typical mode's squared scale that averaging the members removes.
    The mean moves by `shift` noise scales, and stays at `floor` or above. Modes whose centres have
    a variance well over `stiffness` change their weights for that, and others move.
    `span` holds the ends of the latent targets, if a large variance would carry the mean away. So
    would a `bend` of the scale, by bend × variance/2. The centres give that back for the model
    variance between the two `steadied` values, since not knowing is no reason to expect more.
    """

    modes: Modes | None
    df: float
    widening: float
    narrowing: float = 0.0
    shift: float = 0.0
    stiffness: float = 0.1
    floor: float = -np.inf
    span: tuple[float, float] | None = None
    bend: float = 0.0
    steadied: tuple[float, float] = (0.0, 0.0)

    @classmethod
    def fit(
        cls,
        blended: Blended,
        shape: Modes | None,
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
        t, side = observed.values, observed.side
        calibration = cls(shape, modes.DF if shape else df, 1.0)
        low, high = np.log(1.0 if mostly_tied(t, side) else 0.25), np.log(4.0)
        # With modes, the 90% point alone may turn on their weights, and not on their widths.
        levels = np.array([0.5, 0.7, 0.9] if shape else [0.9])
        for _ in range(10):
            factor = np.exp((low + high) / 2)
            dist = replace(calibration, widening=factor).predictive(blended)
            off_centre = 2 * np.abs(on_scale(dist, Warp(), bounds).pit(t) - 0.5)
            short = np.mean(off_centre[:, None] <= levels) < np.mean(levels)
            low, high = (np.log(factor), high) if short else (low, np.log(factor))
        widening, df = factor ** (len(t) / (len(t) + settings.trusted_rows)), calibration.df
        if settings.widen_for_few_rows:
            factor, df = for_few_rows(independent, df)
            widening *= factor
        return replace(calibration, df=float(df), widening=float(widening))

    def unbiased(
        self, blended: Blended, t: Floats, warp: Warp, bounds: tuple[float, float]
    ) -> Self:
        """Shift the location until the means add up to the targets, less what chance explains.

        The experts follow the bulk of the rows, so lopsided errors leave their total off.
        """

        def errors(shift: float) -> Floats:
            latent = replace(self, shift=shift).predictive(blended)
            return warp.to_target(t) - on_scale(latent, warp, bounds).mean()

        found = errors(0.0)
        bias, doubt = found.mean(), found.var() / len(t)
        if bias**2 <= _CLEAR_BIAS**2 * doubt:
            return self
        step = np.copysign(_TRIAL_SHIFT, bias)
        slope = max((bias - errors(step).mean()) / step, 1e-300)
        shift = (bias - _CLEAR_BIAS**2 * doubt / bias) / slope
        return replace(self, shift=float(np.clip(shift, -_MOST_SHIFT, _MOST_SHIFT)))

    def for_average(self, own: Blended, second: Floats, t: Floats, members: int) -> Self:
        """Narrow the scale from one member's errors to those of the mean of `members`.

        `second` holds other blind members' locations for the rows of `own`. If the members differ
        by a share s of the squared error, a pair's is 1 - s/2 of it, and k members' 1 - s + s/k.
        """
        if len(t) < _FEWEST_PAIRS:
            return self
        locations = (own.location, second, (own.location + second) / 2)
        first, other, paired = (self._best_log(own._replace(location=m), t) for m in locations)
        share = float(np.clip(2 * (1 - np.exp(paired - (first + other) / 2)), 0, _MOST_SHARE))
        return replace(self, narrowing=share * (1 - 1 / members))

    def times_blended(self, blended: Blended) -> float:
        """Say how many times the blend's scale the modes typically make it, or else 1."""
        centres, noises, weights = self._components(blended)
        apart = centres - (weights * centres).sum(axis=0)
        total = (weights * (noises + apart**2)).sum(axis=0) + blended.model
        return max(float(np.median(total / (blended.noise + blended.model))), 1.0) ** 0.5

    def predictive(self, blended: Blended) -> Predictive:
        """Build the distribution, on the latent scale."""
        centres, noises, weights = self._components(blended)
        centres -= self.bend * (np.clip(blended.model, *self.steadied) - self.steadied[0]) / 2
        centres += np.maximum(self.floor - (weights * centres).sum(axis=0), 0)
        model = self._tamed(blended)
        variances = noises + model
        typical = 1 / (weights / variances).sum(axis=0)
        factors = self.widening * (1 - self.narrowing * np.minimum(typical / variances, 1))
        detail = blended.detail * noises
        noise, model = (factors * (noises - detail)).T, (factors * (model + detail)).T
        return Predictive(centres.T, noise, model, self.df, weights.T, modes=True)

    def _tamed(self, blended: Blended) -> Floats:
        """Let the model variance grow only as its log, once an interval takes in every target."""
        if self.span is None:
            return blended.model
        beyond = np.abs(blended.location - np.clip(blended.location, *self.span))
        ample = (np.ptp(self.span) / 2 + beyond) ** 2
        return np.minimum(blended.model, ample * (1 + np.log(np.maximum(blended.model / ample, 1))))

    def _best_log(self, blended: Blended, t: Floats) -> float:
        """Return the log of the factor on a typical mode's squared scale that these rows favour."""
        logs = np.linspace(-1.5, 1.5, 13)
        trials = (replace(self, narrowing=1 - np.exp(each)) for each in logs)
        scores = np.array([trial.predictive(blended).logpdf(t).mean() for trial in trials])
        best = int(np.clip(scores.argmax(), 1, len(logs) - 2))
        before, at, after = scores[best - 1 : best + 2]
        peak = (after - before) / max(2 * (2 * at - before - after), 1e-12)  # of a parabola
        return float(logs[best] + np.clip(peak, -1, 1) * (logs[1] - logs[0]))

    def _components(self, blended: Blended) -> tuple[Floats, Floats, Floats]:
        """Return the centres, noise terms and weights, each (components, rows)."""
        scale = np.sqrt(blended.noise)
        if not self.modes:
            centres = (blended.location + self.shift * scale)[None]
            return centres, blended.noise[None], np.ones(centres.shape)
        # Moving a narrow mode would take it off its rows, so the weights lean instead.
        centres, noises, weights = self.modes.apply(blended.location, blended.noise)
        apart = (centres - (weights * centres).sum(axis=0)) / scale
        spread = (weights * apart**2).sum(axis=0) + self.stiffness
        weights = weights * np.exp(np.clip(self.shift * apart / spread, -3, 3))
        centres = centres + self.shift * scale * self.stiffness / spread
        return centres, noises, weights / weights.sum(axis=0)
