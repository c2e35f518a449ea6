"""Narrowing many candidates to the few that joint draws can afford.

The top rows by any per-row score tend to be near-copies. So the space is cut into cells by random
planes, at several finenesses, and at each fineness the best cells send their best row.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.estimators.base import BaseRegressor
from errband.tables.columns.schema import Schema
from errband.tables.table import Table

SHORTLIST = 1000
_PLANES = (6, 10, 15, 24, 40, 62)
_CHUNK_ROWS, _CHUNK_CELLS = 16_384, 2_000_000


@dataclass(frozen=True)
class Moments:
    """What the model expects of each row, in the target's units."""

    mean: Floats
    model_sd: Floats
    noise_sd: Floats

    @classmethod
    def of(cls, model: BaseRegressor, table: Table) -> Self:
        """Predict a chunk at a time, since a mixture can take a hundred numbers a row."""
        dists = map(model.predict_dist, chunks(model.schema_, table))
        return cls(*np.hstack([[d.mean(), d.model_std(), d.noise_std()] for d in dists]))


def places(model: BaseRegressor, table: Table) -> Floats:
    """Return the rows as points of the model's standardised space."""
    return model.setup_.standardise(model.setup_.encode(table)[0])


def find_cells(model: BaseRegressor, table: Table, rng: np.random.Generator) -> Ints:
    """Give each row one bit for each random plane: the side that it lies on."""
    normals = rng.standard_normal((len(model.setup_.inputs.scale), _PLANES[-1]))

    def heights() -> Iterator[Floats]:
        return (places(model, chunk) @ normals for chunk in chunks(model.schema_, table))

    ends = np.vstack([(each.min(axis=0), each.max(axis=0)) for each in heights()])
    offsets = rng.uniform(ends.min(axis=0), ends.max(axis=0))
    # Planes spread over the whole range part a lone row from a crowd, but one absurd row would draw
    # them all away. So every other plane passes through a row.
    some = places(model, table.take(rng.integers(len(table), size=len(offsets))))
    offsets[1::2] = np.einsum("ij,ji->i", some, normals)[1::2]
    bits = 1 << np.arange(len(offsets), dtype=np.int64)
    return np.concatenate([(each > offsets) @ bits for each in heights()])


def shortlist(promise: Floats, cells: Ints, size: int) -> Ints:
    """Return the positions of `size` promising rows that are not all alike, best first."""
    order = np.argsort(-promise, kind="stable")
    cells, kept = cells[order], np.zeros(len(order), bool)
    for planes in _PLANES:
        leaders = np.sort(np.unique(cells & ((1 << planes) - 1), return_index=True)[1])
        kept[leaders[~kept[leaders]][: size // (len(_PLANES) + 1)]] = True
    kept[np.flatnonzero(~kept)[: size - kept.sum()]] = True
    return order[kept]


def chunks(schema: Schema, table: Table) -> Iterator[Table]:
    """Cut a table into parts whose matrices are small."""
    size = min(_CHUNK_ROWS, 1 + _CHUNK_CELLS // len(schema.sources))
    return (table.take(slice(start, start + size)) for start in range(0, len(table), size))
