"""From blended predictions to a distribution whose intervals and mean are true of held-out rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from errband.core.arrays import Floats
from errband.distributions.operations import noisier, of_modes, on_scale
from errband.distributions.predictive import Predictive
from errband.distributions.warp import Warp
from errband.inference.default import modes
from errband.inference.default.blend import Blended
from errband.inference.default.modes import Modes
from errband.inference.default.prediction import mostly_tied
from errband.inference.default.settings import Settings
from errband.inference.likelihood import for_few_rows
from errband.inference.observations import Observations
from errband.inference.scoring import coverage, likely_values
from errband.kernels.components import fill_components, shift_modes

_FEWEST_PAIRS, _MOST_SHARE = 20, 0.75
_MOST_CENSORED = 0.1  # with more, the total of the targets is not known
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
        independent: float,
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
            dist = replace(calibration, widening=factor).measured(blended, observed)
            inside = [coverage(on_scale(dist, Warp(), bounds), observed, at) for at in levels]
            short = np.average(inside, 1, observed.weights).mean() < np.mean(levels)
            low, high = (np.log(factor), high) if short else (low, np.log(factor))
        count = observed.weight[~observed.limited(bounds)].sum()
        widening, df = factor ** (count / (count + settings.trusted_rows)), calibration.df
        if settings.widen_for_few_rows:
            factor, df = for_few_rows(independent, df)
            widening *= factor
        return replace(calibration, df=float(df), widening=float(widening))

    def unbiased(
        self, blended: Blended, observed: Observations, warp: Warp, bounds: tuple[float, float]
    ) -> Self:
        """Shift the location until the means add up to the targets, less what chance explains.

        The experts follow the bulk of the rows, so lopsided errors leave their total off.
        """
        low, high = warp.to_latent(np.array(bounds))
        if np.average(observed.limited((low, high)), weights=observed.weights) > _MOST_CENSORED:
            return self
        t = likely_values(on_scale(self.measured(blended, observed), Warp(), (low, high)), observed)
        emphasis = observed.emphasis(float(np.median(blended.noise + blended.model)))
        say = np.ones(len(t)) if emphasis is None else emphasis / emphasis.mean()

        def errors(shift: float) -> Floats:
            latent = replace(self, shift=shift).measured(blended, observed)
            return say * (warp.to_target(t) - on_scale(latent, warp, bounds).mean())

        found = errors(0.0)
        bias = found.mean()
        doubt = np.mean((found - say * bias) ** 2) / len(t)
        if bias**2 <= _CLEAR_BIAS**2 * doubt:
            return self
        step = np.copysign(_TRIAL_SHIFT, bias)
        slope = max((bias - errors(step).mean()) / step, 1e-300)
        shift = (bias - _CLEAR_BIAS**2 * doubt / bias) / slope
        return replace(self, shift=float(np.clip(shift, -_MOST_SHIFT, _MOST_SHIFT)))

    def for_average(
        self, own: Blended, second: Floats, observed: Observations, members: int
    ) -> Self:
        """Narrow the scale from one member's errors to those of the mean of `members`.

        `second` holds other blind members' locations for the rows of `own`. If the members differ
        by a share s of the squared error, a pair's is 1 - s/2 of it, and k members' 1 - s + s/k.
        """
        if observed.weight.sum() < _FEWEST_PAIRS:
            return self
        locations = (own.location, second, (own.location + second) / 2)
        first, other, paired = (
            self._best_log(own._replace(location=m), observed) for m in locations
        )
        share = float(np.clip(2 * (1 - np.exp(paired - (first + other) / 2)), 0, _MOST_SHARE))
        return replace(self, narrowing=share * (1 - 1 / members))

    @property
    def overall(self) -> float:
        """The factor on a typical squared scale."""
        return self.widening * (1 - self.narrowing)

    def measured(self, blended: Blended, observed: Observations) -> Predictive:
        """Build the distribution of training rows, each with its own known variance."""
        return noisier(self.predictive(blended), self.overall * observed.known_variance)

    def times_blended(self, blended: Blended) -> float:
        """Say how many times the blend's scale the modes typically make it, or else 1."""
        centres, noises, weights = self._components(blended)
        apart = centres - (weights * centres).sum(axis=0)
        total = (weights * (noises + apart**2)).sum(axis=0) + blended.model
        return max(float(np.median(total / (blended.noise + blended.model))), 1.0) ** 0.5

    def predictive(self, blended: Blended) -> Predictive:
        """Build the distribution, on the latent scale."""
        terms, components = np.empty((4, len(blended.noise))), self._components(blended)
        terms[0], terms[1], terms[2], terms[3] = *blended[:3], blended.detail
        out = np.empty((4, len(blended.noise), components.shape[1]))
        fill_components(terms, components, out, *self._constants)
        return of_modes(out, self.df)

    @cached_property
    def _constants(self) -> tuple[float, ...]:
        """The arguments of `fill_components`."""
        sizes = self.widening, self.narrowing, self.floor, self.bend, *self.steadied
        return tuple(map(float, (*sizes, *(self.span or (-np.inf, np.inf)))))

    def _best_log(self, blended: Blended, observed: Observations) -> float:
        """Return the log of the factor on a typical mode's squared scale that these rows favour."""
        logs = np.linspace(-1.5, 1.5, 13)
        trials = (replace(self, narrowing=1 - np.exp(each)) for each in logs)
        each = [trial.measured(blended, observed).logpdf(observed.values) for trial in trials]
        scores = np.average(each, axis=1, weights=observed.weights)
        best = int(np.clip(scores.argmax(), 1, len(logs) - 2))
        before, at, after = scores[best - 1 : best + 2]
        peak = (after - before) / max(2 * (2 * at - before - after), 1e-12)  # of a parabola
        return float(logs[best] + np.clip(peak, -1, 1) * (logs[1] - logs[0]))

    def _components(self, blended: Blended) -> Floats:
        """Return the centres, noise terms and weights: (3, components, rows)."""
        if self.modes:
            components = self.modes.apply(blended.location, blended.noise)
        else:
            components = np.empty((3, 1, len(blended.noise)))
            components[0], components[1], components[2] = blended.location, blended.noise, 1
        noise = np.ascontiguousarray(blended.noise)
        shift_modes(noise, float(self.shift), float(self.stiffness), components)
        return components
