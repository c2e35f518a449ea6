"""How a table becomes the standardised matrix of one fitted model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from errband.core.arrays import Bools, Floats, check_shapes
from errband.core.errors import ErrbandError
from errband.core.memory import check_memory
from errband.core.options import (
    role_option,
)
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
from errband.estimators.screening import screened
from errband.inference.training_data import TrainingData
from errband.tables.cells import units
from errband.tables.cells.percentages import how_to_settle, likelier_reading
from errband.tables.column import NUMBER
from errband.tables.columns.encoded import Encoded
from errband.tables.columns.schema import Schema
from errband.tables.options import POINTS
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
    batch_sizes: tuple[int, ...] = ()
    anonymous: bool = False  # nothing in the model is one row's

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
        return self.with_unknown(self.schema.encode(table))

    def with_unknown(self, encoded: Encoded) -> tuple[Floats, Bools]:
        """Return `encode`'s answer for rows that the schema has encoded."""
        unused = np.ones(len(self.schema.fields), bool)
        unused[self.schema.sources] = False  # such a column is out of range if it was a constant
        return encoded.matrix, encoded.unknown | (encoded.outside & unused)

    def standardise(self, matrix: Floats) -> Floats:
        """Standardise encoded rows."""
        return np.clip(self.inputs.apply(matrix), -_FARTHEST, _FARTHEST)

    def later_rows(self, rows: Rows, old: Rows | None, roles: Mapping[str, str] | None) -> Rows:
        """Read new rows as the training rows were read. `old` holds those, if they were kept."""
        spread = self.target.centre + self.target.scale * np.linspace(-2, 2, 15)
        targets = spread if old is None else old.y
        earlier = {f.name: np.r_[f.low, f.quantiles, f.high] for f in self.schema.fields}
        earlier[rows.target_name or "y"] = targets
        settled = {f.name: f.role for f in self.schema.fields if f.role != NUMBER or f.reason}
        settled = (old.table.roles if old else {}) | settled | rows.table.roles
        table = replace(self.schema.align(rows.table), roles=settled)
        roles = {name: role for name, role in (roles or {}).items() if name in earlier}
        rows = screened(replace(rows, table=table), roles, earlier)
        if rows.table.missing != table.missing:
            rows = replace(rows, table=self.schema.align(rows.table))
        rows = self._in_target_unit(rows, float(targets.min()), float(targets.max()))
        check_within(rows, self.bounds)
        return rows

    def _in_target_unit(self, rows: Rows, low: float, high: float) -> Rows:
        unit, wanted = rows.target_unit, self.target_unit
        if unit and wanted and unit != wanted:
            if (factor := units.factor(unit, wanted)) is None:
                raise ErrbandError(
                    f"The new targets are in {unit!r}, but the model's are in {wanted!r}. "
                    "Convert them."
                )
            notice(f"The new targets are converted from {unit!r} to the model's {wanted!r}.")
            rows = replace(rows, y=rows.y * factor, target_unit=wanted)
        elif {unit, wanted} == {units.PERCENT, ""}:
            points = rows.y * 100 if unit else rows.y / 100
            reading = rows.table.percent or likelier_reading(rows.y, points, low, high)
            if reading is None:
                signed, bare = ("new ones", "model's") if unit else ("model's", "new ones")
                raise ErrbandError(
                    f"Of the targets, the {signed} had percent signs and the {bare} had none, and "
                    "their sizes do not say whether a bare 0.8 is 80% or 0.8%. Write them as in "
                    f"training, or {how_to_settle()}"
                )
            if reading == POINTS:
                notice("Among the targets, a bare 45 and 45% are taken to be the same.")
                rows = replace(rows, y=points)
            rows = replace(rows, target_unit=wanted)
        return rows


def check_fits_in_memory(schema: Schema, rows: int, fit_bytes: Callable[[int, int], float]) -> None:
    """Refuse a table whose encoded matrix, with a method's work on it, is too large."""
    width = len(schema.sources)
    check_memory(
        fit_bytes(rows, width),
        f"Fitting {rows:,} rows of {width:,} inputs",
        "A category takes up to 48 inputs. Use fewer rows, or leave columns out with "
        f"{role_option('ignored')}.",
    )


def prepare(
    rows: Rows,
    by_name: bool,
    bounds: tuple[float, float],
    roles: Mapping[str, str] | None,
    seed: int,
    robust: bool,
    fit_bytes: Callable[[int, int], float],
) -> tuple[Rows, Setup, TrainingData]:
    """Decide how to read the columns of measured rows, and standardise them.

    With `robust`, the outliers of an input do not count in its scale. `fit_bytes` gives the
    memory that the method needs for some rows and inputs.
    """
    check_within(rows, bounds)
    check_size(rows)
    rows, schema = read_columns(rows, roles)
    check_fits_in_memory(schema, len(rows.y), fit_bytes)
    x = np.require(schema.encode(rows.table).matrix, np.float64, ["C", "W", "O"])
    inputs, target = Scaling.fit(x, schema.familiar if robust else None), Scaling.fit(rows.y)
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
        batch_sizes=(len(x),),
    )
    layout = (
        schema.continuous,
        schema.sources,
        inputs.apply(schema.familiar),
        rows.group_codes(),
        setup.standard_bounds,
    )
    return rows, setup, TrainingData(x, target.apply(rows.y), seed, *layout)
