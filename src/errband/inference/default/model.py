"""The fitted default model: its predictions, its joint draws and its quick update.

All is on the latent scale, from which the estimator's `Target` leads to the user's units.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.core.errors import ErrbandError
from errband.distributions.predictive import Predictive
from errband.inference.default.blend import Blend, Blended
from errband.inference.default.calibration import Calibration
from errband.inference.default.ensemble import Expert
from errband.inference.default.extremes import Extremes
from errband.inference.default.gaps import Gaps
from errband.inference.default.input_range import InputRange
from errband.inference.default.prediction import misses, stack
from errband.inference.observations import Observations

_EXTREME = 10  # standard deviations


@dataclass(frozen=True)
class Diagnostics:
    """What the out-of-fold predictions showed. Errors are in standardised units of the target.

    `extreme` and `suspect` are positions of rows: those far beyond all other targets, and those far
    from their prediction. `copies` counts the rows that were no evidence.
    """

    rows: int
    rmse: float
    baseline_rmse: float
    coverage: float
    half_width: float
    low_end: float  # one interval in twenty reaches below this
    extreme: Ints
    suspect: Ints
    copies: int = 0


@dataclass(frozen=True)
class DefaultModel:
    """Everything that predicting needs, and what the fit found.

    Where the spread s within the experts is large, the model variance gains
    spread × max(s - usual_spread × variance, 0). A small one is part of the out-of-fold errors.
    """

    input_range: InputRange
    experts: dict[str, Expert]
    blend: Blend
    spread: float
    usual_spread: float
    gaps: Gaps
    calibration: Calibration
    diagnostics: Diagnostics
    extremes: Extremes | None = None

    def __post_init__(self) -> None:
        if tuple(self.experts) != self.blend.experts:
            raise ErrbandError("The blend is of other experts than the model has.")

    def predict(self, x: Floats) -> Predictive:
        """Predict standardised rows."""
        dist = self.predict_ordinary(x)
        return self.extremes.mixed(dist, x) if self.extremes else dist

    def predict_ordinary(self, x: Floats) -> Predictive:
        """Predict by the experts alone, which have seen no extreme target."""
        return self.calibration.predictive(self._terms(x))

    def draw(self, x: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Return (count, rows) joint draws of the function: a sum, as its variance is."""
        terms, shown = self._terms(x), self.input_range.apply(x)
        draws = self.gaps.draw(x, self.input_range, count, rng)
        for expert, share in zip(self.experts.values(), terms.shares, strict=True):
            draws += np.sqrt(share) * expert.draw(shown, count, rng)
        draws += rng.standard_normal((count, len(terms.loadings))) @ terms.loadings
        df, dist = self.calibration.df, self.calibration.predictive(terms)
        draws *= np.sqrt(self.calibration.widening * df / (df - 2))
        if self.extremes:
            ordinary, dist = dist, self.extremes.mixed(dist, x)
            added = np.maximum(dist.model_std() ** 2 - ordinary.model_std() ** 2, 0)
            draws += np.sqrt(added) * self.extremes.draw(x, count, rng)
        return draws + dist.mean()

    def updated(self, x: Floats, observed: Observations) -> Self:
        """Condition the last layers on more rows. The features and the calibration stay."""
        terms, shown = self._terms(x), self.input_range.apply(x)
        errors = misses(observed.values, terms.location, observed.side)
        # Near an extreme row the intervals allow such a result, but the experts must not learn it.
        if self.extremes and (errors**2 > _EXTREME**2 * (terms.noise + terms.model)).any():
            raise ErrbandError(
                "A quick update cannot learn a result as extreme as the outliers among the "
                "training rows. Refit instead."
            )
        t, experts = terms.location + errors, self.experts.items()
        return replace(self, experts={k: e.updated(shown, t, terms.noise) for k, e in experts})

    def _terms(self, x: Floats) -> Blended:
        """Blend the experts, and add the members' spread and the gap term to the model variance."""
        shown = self.input_range.apply(x)
        means, members = zip(*(e.predict(shown) for e in self.experts.values()), strict=True)
        blended = self.blend.apply(stack(means))
        pairs = zip(self.blend.weights, members, strict=True)
        loadings = np.vstack([np.sqrt(w / len(m)) * (m - m.mean(axis=0)) for w, m in pairs])
        spread = (loadings**2).sum(axis=0)
        usual = self.usual_spread * (blended.noise + blended.model)
        excess = self.spread * np.maximum(spread - usual, 0)
        loadings *= np.sqrt(excess / np.maximum(spread, 1e-300))
        return blended._replace(
            model=blended.model + excess + self.gaps.variance(x, self.input_range),
            loadings=np.vstack([blended.loadings, loadings]),
        )
