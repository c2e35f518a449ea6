"""The default model round an incumbent: another model, whose predictions p are one of the inputs.

Usually the experts learn its errors, from all the inputs:

    t = p + scale × u(x, p)

Those errors say nothing of how the incumbent fails where it had no data, which goes by the slopes
of the target itself. So a quick `Scout` learns the target from the other inputs, and the variance
by which it is unusually unsure is added.

Two kinds of table are learnt otherwise. Where many targets are one value, no error has a chance of
its own, so the experts learn the target with p as an input. And where the other inputs alone give
clearly better intervals than p does, they learn it without p.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.core.errors import ErrbandError
from errband.distributions.operations import carried_draws, moved, widened
from errband.distributions.predictive import Predictive
from errband.inference.default.blended_model import BlendedModel
from errband.inference.default.diagnostics import Diagnostics
from errband.inference.default.forward import Forward
from errband.inference.default.known_noise import KnownNoise
from errband.inference.default.model import DefaultModel
from errband.inference.observations import Observations
from errband.inference.training_data import Incumbent


@dataclass(frozen=True)
class Errors:
    """The scale u = (t - p - centre)/scale, on which the incumbent's errors are learnt."""

    incumbent: Incumbent
    centre: float
    scale: float

    def origin(self, x: Floats) -> Floats:
        """Return the t at which each row's u is 0."""
        return self.incumbent.predictions(x) + self.centre

    def of(self, x: Floats, observed: Observations) -> Observations:
        """Bring the observations of the rows `x` to this scale."""
        return replace(observed, values=observed.values - self.origin(x)).scaled(1 / self.scale)


@dataclass(frozen=True)
class Scout:
    """A model of the target from the inputs `columns`, and its largest `usual` model variance.

    With an excess v over that, a row gains the variance v + d² v/(v + `typical`), where d is the
    distance from the scout's mean and `typical` is its whole variance on held-out rows.
    """

    model: BlendedModel
    columns: Ints
    usual: float
    typical: float

    def widen(self, dist: Predictive, x: Floats) -> Predictive:
        """Add the variance for new territory to a prediction of the rows `x`."""
        own = self.model.predict(x.take(self.columns, axis=1))
        excess = np.maximum(own.model_std() ** 2 - self.usual, 0)
        added = excess * (1 + (own.mean() - dist.mean()) ** 2 / (excess + self.typical))
        return widened(dist, np.zeros(len(x)), np.ones(len(x)), added)

    def draw(self, x: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Return (count, rows) standard Normals, correlated as the scout's function is."""
        own = self.model.predict(x := x.take(self.columns, axis=1))
        return (self.model.draw(x, count, rng) - own.mean()) / np.maximum(own.model_std(), 1e-300)


@dataclass(frozen=True)
class AroundModel:
    """`inner` sees the inputs `columns`. It predicts any `errors`, or else the target.

    `diagnostics` are of the target either way, and `incumbent_rmse` is on the same scale.
    """

    inner: DefaultModel
    columns: Ints
    incumbent: Incumbent
    incumbent_rmse: float
    diagnostics: Diagnostics
    errors: Errors | None = None
    scout: Scout | None = None

    def __post_init__(self) -> None:
        if self.errors and not self.errors.scale > 0:
            raise ErrbandError("The scale of the incumbent's errors must be positive.")

    @property
    def follows(self) -> bool:
        """Whether the distribution depends on the incumbent's predictions."""
        return self.incumbent.column in self.columns

    @property
    def forward(self) -> Forward | None:
        """The way to later times, if there is one."""
        return self.inner.forward

    @property
    def known_noise(self) -> KnownNoise | None:
        """What a measurement adds, if the training rows had sds."""
        known = self.inner.known_noise
        return known.of_errors(self.errors.scale) if known and self.errors else known

    def predict(self, x: Floats) -> Predictive:
        """Predict standardised rows."""
        dist = self._familiar(x)
        return self.scout.widen(dist, x) if self.scout else dist

    def draw(self, x: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Return (count, rows) joint draws of the function."""
        draws = self.inner.draw(x.take(self.columns, axis=1), count, rng)
        if self.errors:
            draws = self.errors.origin(x) + self.errors.scale * draws
        if not self.scout:
            return draws
        dist = self._familiar(x)
        return carried_draws(draws, dist, self.scout.widen(dist, x), self.scout.draw(x, count, rng))

    def updated(self, x: Floats, observed: Observations) -> Self:
        """Condition the last layers on more rows. The scout stays, as the incumbent does."""
        observed = self.errors.of(x, observed) if self.errors else observed
        return replace(self, inner=self.inner.updated(x.take(self.columns, axis=1), observed))

    def logged_inputs(self) -> list[int]:
        """Return the positions of the inputs that the experts see as logs."""
        return self.columns[self.inner.logged_inputs()].tolist()

    def _familiar(self, x: Floats) -> Predictive:
        dist = self.inner.predict(x.take(self.columns, axis=1))
        return moved(dist, self.errors.origin(x), self.errors.scale) if self.errors else dist
