"""What is believed of each column's true values, as joint draws over rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple, Self

import numpy as np

from errband.core.arrays import Floats
from errband.estimators.base import BaseRegressor
from errband.estimators.matching import aligned
from errband.estimators.several import by_target
from errband.suggesting.few_runs import FewRuns
from errband.suggesting.known import Known
from errband.suggesting.shortlist import Moments
from errband.tables.columns.schema import Schema
from errband.tables.table import Table, concat_tables

DRAWS = 512
_OUTLINE = np.array([-1.5, 0, 1.5])  # sds


class Outline(NamedTuple):
    """Each row's likely value, and one sd of doubt below and above it."""

    middle: Floats
    below: Floats
    above: Floats

    def at(self, sds: Floats, rows: slice) -> Floats:
        """Return (sds, rows)."""
        sds = sds[:, None]
        return self.middle[rows] + sds * np.where(sds > 0, self.above[rows], self.below[rows])


class Draws(NamedTuple):
    """(draws, rows) for each column: its `true` value, and a `measured` one.

    Within a draw, all rows have the same luck in their noise, so near-copies fare alike.
    """

    true: dict[str, Floats]
    measured: dict[str, Floats]


@dataclass(frozen=True)
class Beliefs:
    """A model of each target, for some a process in its place, and the columns that are known."""

    schema: Schema
    models: Mapping[str, BaseRegressor]
    processes: Mapping[str, FewRuns]
    known: Mapping[str, Known]

    @classmethod
    def of(
        cls,
        model: BaseRegressor,
        targets: Sequence[str],
        known: Sequence[Known],
        rng: np.random.Generator,
    ) -> Self:
        """Prepare to draw the named targets."""
        models = {name: by_target(model)[name] for name in targets}
        processes = {name: p for name, each in models.items() if (p := FewRuns.of(each, rng))}
        return cls(model.schema_, models, processes, {each.name: each for each in known})

    @property
    def all_from_processes(self) -> bool:
        """Whether every target has a process."""
        return len(self.processes) == len(self.models)

    def outline(self, table: Table) -> dict[str, Outline]:
        """Describe each row alone, which is cheap enough for very many."""
        outlines = {name: self._outline(name, table) for name in self.models}
        none = np.zeros(len(table))
        return outlines | {name: Outline(k.at(table), none, none) for name, k in self.known.items()}

    def draw(self, tables: Sequence[Table | None], rng: np.random.Generator) -> Draws:
        """Draw jointly over the rows of all the tables."""
        table, true, measured = joined(self.schema, *tables), {}, {}
        for name, model in self.models.items():
            function, noise_sd = self._draw(name, table, rng)
            noisy = function + rng.standard_normal((DRAWS, 1)) * noise_sd
            true[name], measured[name] = np.clip([function, noisy], *model.setup_.target.bounds)
        for name, known in self.known.items():
            true[name] = np.broadcast_to(known.at(table), (DRAWS, len(table)))
        return Draws(true, measured)

    def _outline(self, name: str, table: Table) -> Outline:
        model = self.models[name]
        if process := self.processes.get(name):
            ends = process.outline(table, _OUTLINE)
        else:
            moments = Moments.of(model, table)
            ends = moments.mean + _OUTLINE[:, None] * moments.model_sd
        low, middle, high = ends.clip(*model.setup_.target.bounds)
        return Outline(middle, (middle - low) / _OUTLINE[2], (high - middle) / _OUTLINE[2])

    def _draw(self, name: str, table: Table, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Return draws of the function, and the noise's sd in each."""
        model, process = self.models[name], self.processes.get(name)
        if process is None or not process.takes(table):
            return model.sample_function(table, DRAWS, rng), Moments.of(model, table).noise_sd
        function, noise_sd = process.draw(table, DRAWS, rng)
        # Shuffled, so that one target's kernel does not always go with the same one of another's.
        order = rng.permutation(DRAWS)
        return function[order], noise_sd[order]


def joined(schema: Schema, *tables: Table | None) -> Table:
    """Put the inputs of several tables one under another."""
    return reduce(concat_tables, (aligned(schema, table) for table in tables if table))
