"""How a table becomes the standardised matrix of one fitted model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from errband.core.arrays import Bools, Floats, check_shapes
from errband.core.errors import ErrbandError
from errband.core.progress import notice
from errband.core.scaling import Scaling
from errband.estimators.inputs import (
    Rows,
    check_size,
    check_within,
    has_names,
    read_columns,
    to_table,
)
from errband.estimators.matching import digest_targets
from errband.inference.training_data import TrainingData
from errband.tables import units
from errband.tables.schema import Schema
from errband.tables.table import Table

_FARTHEST = 1e6  # standard deviations: beyond this, single precision would overflow


@dataclass(frozen=True)
class Setup:
    """What a model keeps of its training table, whatever its method."""

    schema: Schema
    inputs: Scaling
    target: Scaling
    bounds: tuple[float, float]
    seed: int
    rows: int
    names: tuple[str, ...]
    by_name: bool
    target_name: str | None
    group_name: str | None
    batches: tuple[str, ...]  # digests of the results learnt, to know them again without the rows
    target_unit: str = ""

    def __post_init__(self) -> None:
        check_shapes(inputs=(self.inputs.scale, (len(self.schema.sources),)))
        check_shapes(target=(self.target.scale, (1,)))
        low, high = self.standard_bounds
        if not (low < 1 and high > -1):
            raise ErrbandError("The targets lie outside their bounds.")

    @property
    def standard_bounds(self) -> tuple[float, float]:
        """The bounds in the units of the standardised target."""
        low, high = self.target.apply(np.array(self.bounds)).tolist()
        return low, high

    def table(self, X: Any, owner: str) -> Table:
        """Match columns by name if both sides have names, and otherwise by position."""
        table, names = to_table(X), self.names
        if has_names(X) and (self.by_name or set(names) <= set(table.names)):
            return table
        # pandas's own column numbers are names too, once either side has them in another order.
        numbers = list(map(str, range(len(names))))
        if has_names(X) and set(table.names) == set(numbers):
            table = table[numbers]
        elif hasattr(X, "columns") and set(names) == set(numbers) and len(X.columns) == len(names):
            return replace(table.renamed(numbers), named=True)
        if len(table.names) != len(names):
            raise ErrbandError(
                f"X has {len(table.names)} features, but {owner} is expecting "
                f"{len(names)} features as input."
            )
        return table.renamed(names)

    def encode(self, table: Table) -> tuple[Floats, Bools]:
        """Return the matrix, and mark the cells of the table that it cannot express."""
        encoded, unused = self.schema.encode(table), np.ones(len(self.schema.fields), bool)
        unused[self.schema.sources] = False  # such a column is out of range if it was a constant
        return encoded.matrix, encoded.unknown | (encoded.outside & unused)

    def standardise(self, matrix: Floats) -> Floats:
        """Standardise encoded rows."""
        return np.clip(self.inputs.apply(matrix), -_FARTHEST, _FARTHEST)

    def later_targets(self, rows: Rows) -> Rows:
        """Bring the targets of rows that come after training to its unit, and check them."""
        unit, wanted = rows.target_unit, self.target_unit
        if unit and wanted and unit != wanted:
            if (factor := units.factor(unit, wanted)) is None:
                raise ErrbandError(
                    f"The new targets are in {unit!r}, but the model's are in {wanted!r}. "
                    "Convert them."
                )
            notice(f"The new targets are converted from {unit!r} to the model's {wanted!r}.")
            rows = replace(rows, y=rows.y * factor, target_unit=wanted)
        elif wanted == units.PERCENT and not unit and np.median(np.abs(rows.y)) > self._reach():
            raise ErrbandError(
                "The model's targets had percent signs, so 45% is 0.45 to it, but the new ones "
                "have none. Write the signs, or divide by 100."
            )
        check_within(rows, self.bounds)
        return rows

    def _reach(self) -> float:
        """A size that a fraction like training's would not have, though a percentage might."""
        return max(1.0, float(abs(self.target.centre[0]) + 5 * self.target.scale[0]))


def prepare(
    rows: Rows,
    by_name: bool,
    bounds: tuple[float, float],
    roles: Mapping[str, str] | None,
    seed: int,
) -> tuple[Rows, Setup, TrainingData]:
    """Decide how to read the columns of measured rows, and standardise them."""
    check_within(rows, bounds)
    check_size(rows)
    rows, schema = read_columns(rows, roles)
    x = np.require(schema.encode(rows.table).matrix, np.float64, ["C", "W", "O"])
    inputs, target = Scaling.fit(x), Scaling.fit(rows.y)
    x -= inputs.centre  # in place, since the matrix can be most of the memory
    x /= inputs.scale
    setup = Setup(
        *(schema, inputs, target, bounds, seed),
        rows=len(x),
        names=tuple(rows.table.names),
        by_name=by_name,
        target_name=rows.target_name,
        group_name=rows.group_name,
        batches=(digest_targets(rows.y),),
        target_unit=rows.target_unit,
    )
    layout = (schema.continuous, schema.sources, rows.group_codes(), setup.standard_bounds)
    return rows, setup, TrainingData(x, target.apply(rows.y), seed, *layout)
