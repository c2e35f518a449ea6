"""Which inputs matter: how much the held-out RMSE grows when an input's values are shuffled."""

import numpy as np

from errband.checking.refits import Predictor
from errband.core.arrays import Floats, Ints
from errband.estimators.effects import used_columns, with_columns
from errband.estimators.rows import Rows
from errband.tables.columns.schema import Schema

_SHUFFLED_ROWS, _MOST_REPEATS, _SHUFFLED_CELLS = 400, 5, 2_000_000
_MOST_NAMED, _LEAST_GROWTH = 3, 0.1


def shuffled_errors(
    predict: Predictor, rows: Rows, test: Ints, columns: list[int], rng: np.random.Generator
) -> Floats:
    """Return the mean squared error at `test` as it is, and then with each column shuffled."""
    width = len(rows.table.columns)
    most = min(_SHUFFLED_ROWS, _MOST_REPEATS * len(test))
    count = int(np.clip(_SHUFFLED_CELLS // (width * len(columns)), 5, most))
    sample, donors = np.resize(rng.permutation(test), count), rng.integers(len(rows.y), size=count)
    observed = rows.observed.take(sample)
    turns, errors = np.array([-1, *columns]), []  # no column is number -1, so none is shuffled
    for block in np.array_split(turns, 1 + len(turns) * count * width // _SHUFFLED_CELLS):
        if len(block):
            cells = tuple(
                column.take(np.where(block[:, None] == at, donors, sample).ravel())
                for at, column in enumerate(rows.table.columns)
            )
            mean = predict(with_columns(rows.table, cells)).mean().reshape(len(block), count)
            misses = mean - observed.values
            misses *= observed.side * misses <= 0  # beyond a limit, any value fits
            errors.append(np.average(misses**2, axis=1, weights=observed.weight))
    return np.concatenate(errors)


def growth_by_input(schema: Schema, errors: Floats) -> dict[str, float]:
    """Turn `shuffled_errors` of the used columns into each one's growth in RMSE, largest first."""
    growth = np.sqrt(errors[1:]) - np.sqrt(errors[0])
    names = [schema.names[at] for at in used_columns(schema)]
    return {names[at]: float(growth[at]) for at in np.argsort(-growth, kind="stable")}


def leaned_on(growth: dict[str, float], errors: Floats) -> dict[str, float]:
    """Return the few inputs that matter most, each with the factor on the RMSE."""
    rmse = max(float(np.sqrt(errors[0])), 1e-300)
    first = list(growth.items())[:_MOST_NAMED]
    return {name: 1 + more / rmse for name, more in first if more > _LEAST_GROWTH * rmse}
