"""A model of a related target, whose prediction is one more input of the model that holds it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from errband.core.arrays import Floats, check_shapes
from errband.core.parallel import single_threaded_blas
from errband.core.progress import Muted, reporting
from errband.core.scaling import Scaling
from errband.distributions.operations import concatenate, widened
from errband.distributions.predictive import Predictive
from errband.estimators.unknown import UnknownValues
from errband.inference.default.model import DefaultModel
from errband.inference.training_data import TrainingData
from errband.tables.columns.schema import Schema
from errband.tables.table import Table

_BLOCK_CELLS, _FARTHEST = 100_000, 1e6
_USUAL = 0.95


@dataclass(frozen=True)
class Lender:
    """It has learnt the target `name`, from none of its borrower's rows.

    `usual` is a variance that it stays under for nearly all of those rows.
    """

    name: str
    schema: Schema
    inputs: Scaling
    state: DefaultModel
    usual: float = 0.0

    def __post_init__(self) -> None:
        check_shapes(inputs=(self.inputs.scale, (len(self.schema.sources),)))

    def predict(self, table: Table) -> Predictive:
        """Predict the rows, on the lender's own latent scale."""

        def known(matrix: Floats) -> Predictive:
            return self.state.predict(self.inputs.apply(matrix).clip(-_FARTHEST, _FARTHEST))

        size = max(16, _BLOCK_CELLS // len(self.schema.sources))
        with reporting(Muted()), single_threaded_blas():  # its borrower reads the same cells
            blocks, values = self.schema.encode_blocks(table, size), self._unknown
            return concatenate(
                [values.predict(known, self.schema, b.matrix, b.unknown) for b in blocks]
            )

    def lending_to(self, table: Table) -> Self:
        """Note how unsure it is of its borrower's training rows."""
        return replace(self, usual=float(np.quantile(self.predict(table).std() ** 2, _USUAL)))

    @cached_property
    def _unknown(self) -> UnknownValues:
        return UnknownValues.for_columns(len(self.schema.fields))


def lent_inputs(lenders: Sequence[Lender], table: Table) -> Floats:
    """Return the columns that follow a table's own in the matrix: (rows, lenders)."""
    return np.column_stack([lender.predict(table).mean() for lender in lenders])


def lent_doubt(lenders: Sequence[Lender], table: Table) -> Floats:
    """Return the variance by which any lender is unusually unsure of each row.

    A borrower takes its lent inputs as exact, so it would be sure of a blank, a new level or a far
    row about which its lender only guesses. Both latent scales are standardised, so adding this
    variance is right for targets that move as one, and cautious for others.
    """
    excess = [lender.predict(table).std() ** 2 - lender.usual for lender in lenders]
    return np.asarray(np.max(excess, axis=0).clip(0))


def with_doubt(latent: Predictive, doubt: Floats) -> Predictive:
    """Add `lent_doubt` to a borrower's model variance."""
    return widened(latent, np.zeros(len(doubt)), np.ones(len(doubt)), doubt)


def with_lent(data: TrainingData, inputs: Scaling, lent: Floats) -> tuple[TrainingData, Scaling]:
    """Add `lent_inputs` to the training data, and to the scaling of its inputs."""
    scaling, count = Scaling.fit(lent), lent.shape[1]
    assert data.input_zeros is not None
    return replace(
        data,
        x=np.c_[data.x, scaling.apply(lent)],
        continuous=np.r_[data.continuous, np.ones(count, bool)],
        sources=np.r_[data.sources, data.sources.max() + 1 + np.arange(count)],
        familiar=np.c_[data.familiar, np.full((2, count), np.inf) * [[-1], [1]]],
        input_zeros=np.r_[data.input_zeros, np.full(count, np.inf)],  # so that none is logged
    ), Scaling(np.r_[inputs.centre, scaling.centre], np.r_[inputs.scale, scaling.scale])
