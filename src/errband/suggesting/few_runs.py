"""The draws for a campaign's first runs: a Gaussian process of the model's own rows.

The default model is made to predict rows like those it has seen, and holds some out to size its
intervals. On a few dozen rows that blurs the peak that a campaign is climbing.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from errband.core.arrays import Bools, Floats
from errband.estimators.base import BaseRegressor
from errband.estimators.default import ErrbandRegressor
from errband.estimators.matching import cell_keys
from errband.inference.sampled_process import SampledProcess
from errband.suggesting.shortlist import chunks
from errband.tables.columns.schema import Schema
from errband.tables.options import CATEGORY
from errband.tables.table import Table

MOST_RUNS, MOST_INPUTS, MOST_DRAWN = 150, 40, 1500
_LOG_EVIDENCE = 1.0  # a row, for values spread evenly by ratio against evenly by difference
_FARTHEST = 1e3  # ranges


@dataclass(frozen=True)
class _Places:
    """Numbers as shares of their measured range, and a code for each level, tried or not."""

    schema: Schema
    numbers: Bools  # of the matrix columns
    categories: Bools  # of the inputs
    logged: Bools
    low: Floats
    high: Floats

    @classmethod
    def of(cls, schema: Schema, table: Table) -> Self:
        categories = np.array([field.role == CATEGORY for field in schema.fields])
        numbers = ~categories[schema.sources]
        x = schema.encode(table).matrix[:, numbers]
        low, high = x.min(axis=0), x.max(axis=0)
        with np.errstate(all="ignore"):
            evidence = np.log((high - low) / np.log(high / low)) - np.log(x).mean(axis=0)
        return cls(schema, numbers, categories, (low > 0) & (evidence > _LOG_EVIDENCE), low, high)

    @property
    def levels(self) -> Bools:
        return np.arange(len(self.low) + self.categories.sum()) >= len(self.low)

    def __call__(self, table: Table) -> Floats:
        x = np.vstack([self.low, self.high, self.schema.encode(table).matrix[:, self.numbers]])
        x[:, self.logged] = np.log(np.maximum(x[:, self.logged], self.low[self.logged] / 10))
        shares = (x[2:] - x[0]) / np.where(x[1] > x[0], x[1] - x[0], 1)
        shares = shares.clip(-_FARTHEST, _FARTHEST)
        if not self.categories.any():
            return shares
        # Single precision holds whole numbers up to 2²⁴.
        return np.c_[shares, cell_keys(self.schema, table)[:, self.categories] % 2**24]


@dataclass(frozen=True)
class FewRuns:
    """The process, and how a table's rows become its points."""

    places: _Places
    process: SampledProcess

    @classmethod
    def of(cls, model: BaseRegressor, rng: np.random.Generator) -> Self | None:
        """Fit the process, unless the model knows something of its rows that the process cannot."""
        if not isinstance(model, ErrbandRegressor) or not _is_plain(model):
            return None
        rows = model.training_rows_
        assert rows is not None
        places = _Places.of(model.schema_, rows.table)
        if len(places.levels) > MOST_INPUTS:
            return None
        # An extreme result may be a slip, so it counts as no more than a very high or low one.
        usual = np.delete(rows.y, model.state_.diagnostics.extreme)
        y = rows.y.clip(usual.min() - np.ptp(usual), usual.max() + np.ptp(usual))
        return cls(places, SampledProcess.fit(places(rows.table), places.levels, y, rng))

    def takes(self, table: Table) -> bool:
        """Say whether the rows are few enough, and vary no input that the runs held constant."""
        if len(table) > MOST_DRAWN:
            return False
        schema = self.places.schema
        return not np.delete(schema.encode(table).outside, schema.sources, axis=1).any()

    def outline(self, table: Table, sds: Floats) -> Floats:
        """Return (sds, rows): the function's quantiles, so many sds from its median."""
        parts = (self.places(chunk) for chunk in chunks(self.places.schema, table))
        return np.hstack([self.process.outline(part, sds) for part in parts])

    def draw(self, table: Table, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Return (count, rows) joint draws of the function, and the noise's sd in each."""
        return self.process.draw(self.places(table), count, rng)


def _is_plain(model: ErrbandRegressor) -> bool:
    rows = model.training_rows_
    if rows is None or len(rows.y) > MOST_RUNS or rows.timed or rows.groups is not None:
        return False
    observed = rows.observed
    qualified = observed.weights is not None or observed.known_sd is not None or observed.side.any()
    return not (qualified or model.probability_map_ or model.setup_.lenders or rows.around)
