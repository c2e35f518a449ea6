"""The blended experts as one fitted model: its predictions, joint draws and quick update."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.core.errors import ErrbandError
from errband.distributions.predictive import Predictive
from errband.inference.default.blend import Blend, Blended
from errband.inference.default.calibration import Calibration
from errband.inference.default.ensemble import Expert
from errband.inference.default.gaps import Gaps
from errband.inference.default.input_range import InputRange
from errband.inference.default.known_noise import KnownNoise
from errband.inference.default.limits import Depth, stand_ins
from errband.inference.default.stretch import Stretch
from errband.inference.default.tilt import Tilt
from errband.inference.likelihood import misses
from errband.inference.observations import Observations
from errband.kernels.blending import fill_doubts, pool_members

_LEAST_WORTH = 1e-3  # such a row would only crowd out a row's neighbours


class _Answers(NamedTuple):
    """What went into the `terms`, which joint draws need as well.

    The rows are `shown` to the experts and `placed` among the gaps. `members` is (members, 3,
    rows), and `doubts` is as `Gaps` takes it. `excess` is the variance that the spread has added.
    """

    terms: Blended
    shown: Floats
    placed: Floats
    members: Floats
    doubts: Floats
    excess: Floats


@dataclass(frozen=True)
class BlendedModel:
    """Everything that predicting an ordinary row needs.

    Where the spread s within the experts is large, the model variance gains
    spread × max(s - usual_spread × variance, 0). A small one is part of the out-of-fold errors.
    `by_median` takes the members' median, since their mean would drift off a sharp mode. All the
    other parts see the inputs after the `stretch`. Predictions leave out the `known_noise`.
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
    known_noise: KnownNoise | None = None
    depth: Depth | None = None

    def __post_init__(self) -> None:
        if tuple(self.experts) != self.blend.experts:
            raise ErrbandError("The blend is of other experts than the model has.")

    def predict(self, x: Floats) -> Predictive:
        """Predict standardised rows."""
        return self.calibration.predictive(self._terms(x))

    def draw(self, x: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Return (count, rows) joint draws of the function: a sum, as its variance is."""
        terms, shown, placed, members, doubts, excess = self._answers(x)
        draws = self.gaps.draw(placed, doubts, self.input_range, count, rng)
        detail, loadings = terms.detail * terms.noise, [terms.loadings]
        counted = excess / np.maximum(doubts[0], 1e-300)
        for at, (name, expert) in enumerate(self.experts.items()):
            locations, variances, _ = members[self._spans[at]].swapaxes(0, 1)
            share = terms.shares[at]
            if name in self.blend.local:
                variance = len(self.blend.local) * variances.mean(axis=0)
                share = share + detail / np.maximum(variance, 1e-300)
            draws += np.sqrt(share) * expert.draw(shown, variances, count, rng)
            weight = counted * self.blend.weights[at] / len(locations)
            loadings.append(np.sqrt(weight) * (locations - locations.mean(axis=0)))
        draws += rng.standard_normal((count, sum(map(len, loadings)))) @ np.vstack(loadings)
        dist, variance = self.calibration.predictive(terms), terms.model + detail
        return dist.mean() + draws * dist.model_std() / np.sqrt(np.maximum(variance, 1e-300))

    def surprises(self, x: Floats, observed: Observations) -> Floats:
        """Return how many scales each target lies from the blend's location."""
        terms = self._terms(x)
        errors = misses(observed.values, terms.location, observed.side)
        known = self._settled(observed, terms).known_variance
        return np.abs(errors) / np.sqrt(terms.noise + terms.model + known)

    def updated(self, x: Floats, observed: Observations) -> Self:
        """Condition the last layers on more rows. The features and the calibration stay."""
        terms, shown, *_ = self._answers(x)
        observed, own = self._settled(observed, terms), terms.noise + terms.model
        observed = stand_ins(observed, terms.location, own + observed.known_variance)
        share, known = np.minimum(observed.weight, 1), observed.known_variance
        typical = self.known_noise.variances(None, terms.location) if self.known_noise else 0.0
        worth = share * np.minimum((own + typical) / (own + known), 1)
        if not (useful := worth > _LEAST_WORTH).any():
            return self
        rows = [
            part[useful] for part in (shown, observed.values, (terms.noise + known) / share, worth)
        ]
        return replace(self, experts={name: e.updated(*rows) for name, e in self.experts.items()})

    def _settled(self, observed: Observations, terms: Blended) -> Observations:
        return (self.known_noise or KnownNoise()).settled(observed, terms.location)

    def _terms(self, x: Floats) -> Blended:
        return self._answers(x).terms

    def _answers(self, x: Floats) -> _Answers:
        """Blend the experts, and add the members' spread and the gap term to the model variance."""
        stretched = self.stretch.apply(x)
        shown, members = self.input_range.apply(stretched), np.empty((self._starts[-1], 3, len(x)))
        for expert, span in zip(self.experts.values(), self._spans, strict=True):
            expert.predict_into(shown, members[span])
        pooled = np.empty((4, len(self.experts), len(x)))
        pool_members(members, self._starts, bool(self.by_median), pooled)
        blended = self.blend.apply(pooled[:3])
        blended = self.tilt.apply(blended, shown) if self.tilt else blended
        location, noise, model, shares, loadings, detail = blended
        spread, out = self.blend.weights.dot(pooled[3]), np.empty((3, len(x)))
        factors = float(self.usual_spread), float(self.spread)
        fill_doubts(spread, noise, model, np.asarray(detail), *factors, out)
        doubts, excess = out[:2], out[2]
        placed = self.stretch.for_gaps(x, stretched, self.input_range.high)
        model = model + excess + self.gaps.variance(placed, doubts, self.input_range)
        terms = Blended(location, noise, model, shares, loadings, detail)
        if self.depth:
            sd = self.depth.sd(terms.location)
            terms = terms._replace(
                model=terms.model + sd**2, loadings=np.vstack([terms.loadings, sd])
            )
        return _Answers(terms, shown, placed, members, doubts, excess)

    @cached_property
    def _starts(self) -> Ints:
        """Where each expert's members start among all, and where the last one's end."""
        return np.array([0, *accumulate(len(e.members) for e in self.experts.values())], np.int64)

    @cached_property
    def _spans(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise(self._starts.tolist())]
