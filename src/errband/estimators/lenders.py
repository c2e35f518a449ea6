"""A model of a related target, whose prediction is one more input of the model that holds it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from errband.core.arrays import Floats, check_shapes
from errband.core.parallel import single_threaded_blas
from errband.core.progress import Muted, reporting
from errband.core.scaling import Scaling
from errband.inference.default.model import DefaultModel
from errband.inference.training_data import TrainingData
from errband.tables.columns.schema import Schema
from errband.tables.table import Table

_BLOCK_CELLS, _FARTHEST = 100_000, 1e6


@dataclass(frozen=True)
class Lender:
    """It has learnt the target `name`, from none of its borrower's rows."""

    name: str
    schema: Schema
    inputs: Scaling
    state: DefaultModel

    def __post_init__(self) -> None:
        check_shapes(inputs=(self.inputs.scale, (len(self.schema.sources),)))

    def lend(self, table: Table) -> Floats:
        """Predict the rows, on the lender's own latent scale."""
        size = max(16, _BLOCK_CELLS // len(self.schema.sources))
        with reporting(Muted()), single_threaded_blas():  # its borrower reads the same cells
            blocks = (self.inputs.apply(b.matrix) for b in self.schema.encode_blocks(table, size))
            return np.concatenate(
                [self.state.predict(x.clip(-_FARTHEST, _FARTHEST)).mean() for x in blocks]
            )


def lent_inputs(lenders: Sequence[Lender], table: Table) -> Floats:
    """Return the columns that follow a table's own in the matrix: (rows, lenders)."""
    return np.column_stack([lender.lend(table) for lender in lenders])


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
