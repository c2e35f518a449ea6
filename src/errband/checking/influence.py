"""Which inputs matter: how much the held-out RMSE grows when an input's values are shuffled."""

import numpy as np

from errband.checking.refits import Predictor
from errband.core.arrays import Floats, Ints
from errband.estimators.effects import with_columns
from errband.estimators.rows import Rows

_SHUFFLED_ROWS, _SHUFFLED_CELLS = 400, 2_000_000


def shuffled_errors(
    predict: Predictor, rows: Rows, test: Ints, columns: list[int], rng: np.random.Generator
) -> Floats:
    """Return the mean squared error at `test` as it is, and then with each column shuffled."""
    width = len(rows.table.columns)
    count = int(np.clip(_SHUFFLED_CELLS // (width * len(columns)), 5, _SHUFFLED_ROWS))
    sample, donors = np.resize(rng.permutation(test), count), rng.integers(len(rows.y), size=count)
    turns, errors = np.array([-1, *columns]), []  # no column is number -1, so none is shuffled
    for block in np.array_split(turns, 1 + len(turns) * count * width // _SHUFFLED_CELLS):
        if len(block):
            cells = tuple(
                column.take(np.where(block[:, None] == at, donors, sample).ravel())
                for at, column in enumerate(rows.table.columns)
            )
            mean = predict(with_columns(rows.table, cells)).mean().reshape(len(block), count)
            errors.append(((mean - rows.y[sample]) ** 2).mean(axis=1))
    return np.concatenate(errors)
