"""The blended experts as one fitted model: its predictions, joint draws and quick update."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from errband.core.arrays import Floats
from errband.core.errors import ErrbandError
from errband.distributions.predictive import Predictive
from errband.inference.default.blend import Blend, Blended
from errband.inference.default.calibration import Calibration
from errband.inference.default.ensemble import Expert
from errband.inference.default.gaps import Gaps
from errband.inference.default.input_range import InputRange
from errband.inference.default.prediction import stack
from errband.inference.default.stretch import Stretch
from errband.inference.default.tilt import Tilt
from errband.inference.likelihood import misses
from errband.inference.observations import Observations


@dataclass(frozen=True)
class BlendedModel:
    """Everything that predicting an ordinary row needs.

    Where the spread s within the experts is large, the model variance gains
    spread × max(s - usual_spread × variance, 0). A small one is part of the out-of-fold errors.
    `by_median` takes the members' median, since their mean would drift off a sharp mode. All the
    other parts see the inputs after the `stretch`.
    """

    input_range: InputRange
    experts: dict[str, Expert]
    blend: Blend
    spread: float
    usual_spread: float
    gaps: Gaps
    calibration: Calibration
    tilt: Tilt | None = None
    by_median: bool = False
    stretch: Stretch = field(default_factory=Stretch)

    def __post_init__(self) -> None:
        if tuple(self.experts) != self.blend.experts:
            raise ErrbandError("The blend is of other experts than the model has.")

    def predict(self, x: Floats) -> Predictive:
        """Predict standardised rows."""
        return self.calibration.predictive(self._terms(x))

    def draw(self, x: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Return (count, rows) joint draws of the function: a sum, as its variance is."""
        (terms, doubts), shown = self._terms_and_doubts(x), self._shown(x)
        draws = self.gaps.draw(self._placed(x), doubts, self.input_range, count, rng)
        detail = terms.detail * terms.noise
        for (name, expert), share in zip(self.experts.items(), terms.shares, strict=True):
            if name in self.blend.local:
                variance = len(self.blend.local) * expert.predict(shown)[0].variance
                share = share + detail / np.maximum(variance, 1e-300)
            draws += np.sqrt(share) * expert.draw(shown, count, rng)
        draws += rng.standard_normal((count, len(terms.loadings))) @ terms.loadings
        dist, variance = self.calibration.predictive(terms), terms.model + detail
        return dist.mean() + draws * dist.model_std() / np.sqrt(np.maximum(variance, 1e-300))

    def surprises(self, x: Floats, observed: Observations) -> Floats:
        """Return how many scales each target lies from the blend's location."""
        terms = self._terms(x)
        errors = misses(observed.values, terms.location, observed.side)
        return np.abs(errors) / np.sqrt(terms.noise + terms.model)

    def updated(self, x: Floats, observed: Observations) -> Self:
        """Condition the last layers on more rows. The features and the calibration stay."""
        terms, shown = self._terms(x), self._shown(x)
        t = terms.location + misses(observed.values, terms.location, observed.side)
        experts = {name: e.updated(shown, t, terms.noise) for name, e in self.experts.items()}
        return replace(self, experts=experts)

    def _shown(self, x: Floats) -> Floats:
        return self.input_range.apply(self.stretch.apply(x))

    def _placed(self, x: Floats) -> Floats:
        return self.stretch.for_gaps(x, self.input_range.high)

    def _terms(self, x: Floats) -> Blended:
        return self._terms_and_doubts(x)[0]

    def _terms_and_doubts(self, x: Floats) -> tuple[Blended, Floats]:
        """Blend the experts, and add the members' spread and the gap term to the model variance."""
        shown = self._shown(x)
        means, members = zip(*(e.predict(shown) for e in self.experts.values()), strict=True)
        predictions = stack(means)
        if self.by_median:
            predictions = predictions._replace(
                location=np.array([np.median(m, 0) for m in members])
            )
        blended = self.blend.apply(predictions)
        blended = self.tilt.apply(blended, shown) if self.tilt else blended
        pairs = zip(self.blend.weights, members, strict=True)
        loadings = np.vstack([np.sqrt(w / len(m)) * (m - m.mean(axis=0)) for w, m in pairs])
        spread = (loadings**2).sum(axis=0)
        usual = self.usual_spread * (blended.noise + blended.model)
        excess = self.spread * np.maximum(spread - usual, 0)
        loadings *= np.sqrt(excess / np.maximum(spread, 1e-300))
        doubts = np.array([spread, blended.model + blended.detail * blended.noise])
        gap = self.gaps.variance(self._placed(x), doubts, self.input_range)
        loadings = np.vstack([blended.loadings, loadings])
        return blended._replace(model=blended.model + excess + gap, loadings=loadings), doubts
