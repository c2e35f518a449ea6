"""How a table becomes the standardised matrix of one fitted model."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from errband.core.arrays import Bools, Floats, check_shapes, clipped
from errband.core.errors import ErrbandError
from errband.core.progress import notice
from errband.core.scaling import Scaling
from errband.distributions.target import Target
from errband.estimators.history import History
from errband.estimators.inputs import check_within, has_names, read_roles, to_table
from errband.estimators.lenders import Lender, lent_inputs
from errband.estimators.matching import number_keys
from errband.estimators.rows import Rows
from errband.estimators.screening import screened
from errband.estimators.unknown import UnknownValues
from errband.inference.observations import Observations
from errband.inference.training_data import TrainingData
from errband.tables.cells import units
from errband.tables.cells.mappings import mapping_columns
from errband.tables.cells.percentages import how_to_settle, likelier_reading
from errband.tables.column import NUMBER
from errband.tables.columns.encoded import Encoded
from errband.tables.columns.schema import Schema, TargetRange
from errband.tables.names import listing
from errband.tables.options import POINTS
from errband.tables.table import Table

_FARTHEST = 1e6
_LEAST_WEIGHT = 1e-12


@dataclass(frozen=True)
class Batch:
    """Results that were learnt together, to know them again without the rows."""

    digest: str
    rows: int

    @classmethod
    def of(cls, y: Floats) -> Self:
        """Describe these targets, in any order."""
        ordered = np.sort(number_keys(y)).astype("<i8")
        return cls(hashlib.blake2b(ordered.tobytes(), digest_size=8).hexdigest(), len(y))


@dataclass(frozen=True)
class Setup:
    """What a model keeps of its training table, whatever its method.

    Inputs are kept within `farthest` standard deviations, or single precision would overflow.
    `anonymous` says that nothing in the model is one row's. `qualifier_names` holds the columns
    that gave `sample_weight`, `y_sd` or `censoring`. Each of the `lenders` adds a last input.
    """

    schema: Schema
    inputs: Scaling
    farthest: float
    unknown: UnknownValues
    targets: tuple[Target]
    seed: int
    rows: int
    names: tuple[str, ...]
    by_name: bool
    group_name: str | None
    batches: tuple[Batch, ...]
    anonymous: bool = False
    qualifier_names: dict[str, str] = field(default_factory=dict)
    average_weight: float = 1.0
    lenders: tuple[Lender, ...] = ()
    history: History = field(default_factory=History)

    def __post_init__(self) -> None:
        check_shapes(
            inputs=(self.inputs.scale, (len(self.schema.sources) + len(self.lenders),)),
            orders=(self.unknown.orders[:, :2], (len(self.schema.fields), 2)),
        )

    @property
    def target(self) -> Target:
        """The only target."""
        return self.targets[0]

    def latent(self, observed: Observations) -> Observations:
        """Bring observations to the scale that the method works on."""
        standard = replace(
            observed.simplified().scaled(1 / self.target.scale),
            values=self.target.standardise(observed.values),
            weights=_relative(observed.weight, self.average_weight),
        ).censored_at(self.target.standard_bounds)
        return standard.on_latent_scale(self.target.skew)

    def count_known(self, y: Floats) -> int:
        """Count the first results of a log that make up batches which the model has learnt."""
        count = 0
        for batch in self.batches:
            count += batch.rows * (Batch.of(y[count : count + batch.rows]) == batch)
        return len(y) if Batch.of(y).digest in [each.digest for each in self.batches] else count

    def table(self, X: Any, owner: str = "the model") -> Table:
        """Match columns by name if both sides have names, and otherwise by position."""
        if (columns := mapping_columns(X)) is not None:
            return self._by_keys(Table(columns))
        table, names = to_table(X, self.names), self.names
        if has_names(X) and (self.by_name or set(names) <= set(table.names)):
            return table
        if isinstance(X, np.ndarray | list) and len(table.names) == len(names):
            return table.renamed(names)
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

    def _by_keys(self, table: Table) -> Table:
        """The order of a dict's keys is too often an accident to match columns by."""
        if not self.by_name and not set(self.names) <= set(table.names):
            raise ErrbandError(
                "The model was fitted without column names, so it cannot match those of a dict. "
                f"Give an array, or the keys {listing(self.names)}."
            )
        return table

    def encode(self, table: Table) -> tuple[Floats, Bools]:
        """Return the matrix, and mark the cells of the table that it cannot express."""
        return next(self.encode_blocks(table, len(table)))

    def encode_blocks(self, table: Table, size: int) -> Iterator[tuple[Floats, Bools]]:
        """Encode `size` rows at a time."""
        lent = lent_inputs(self.lenders, table) if self.lenders else None
        for number, block in enumerate(self.schema.encode_blocks(table, size)):
            matrix, unknown = self._with_unknown(block)
            yield matrix if lent is None else np.c_[matrix, lent[number * size :][:size]], unknown

    def _with_unknown(self, encoded: Encoded) -> tuple[Floats, Bools]:
        return encoded.matrix, encoded.unknown | (encoded.outside & self._unused)

    @cached_property
    def _unused(self) -> Bools:
        """The columns that are no inputs. Such a column is out of range if it was a constant."""
        return ~np.isin(np.arange(len(self.schema.fields)), self.schema.sources)

    def standardise(self, matrix: Floats) -> Floats:
        """Standardise encoded rows."""
        return clipped(self.inputs.apply(matrix), -self.farthest, self.farthest)

    def later_rows(self, rows: Rows, old: Rows | None, roles: Mapping[str, str] | None) -> Rows:
        """Read new rows as the training rows were read. `old` holds those, if they were kept."""
        spread = self.target.centre + self.target.scale * np.linspace(-2, 2, 15)
        targets = spread if old is None else old.y
        earlier = {f.name: np.r_[f.low, f.quantiles, f.high] for f in self.schema.fields}
        earlier[rows.target.label] = targets
        settled = {f.name: f.role for f in self.schema.fields if f.role != NUMBER or f.reason}
        settled = (old.table.roles if old else {}) | settled | rows.table.roles
        table = replace(self.schema.align(rows.table), roles=settled)
        roles = {name: role for name, role in read_roles(roles).items() if name in earlier}
        rows = screened(replace(rows, table=table), roles, earlier)
        if rows.table.missing != table.missing:
            rows = replace(rows, table=self.schema.align(rows.table))
        rows = self._in_target_unit(rows, float(targets.min()), float(targets.max()))
        check_within(rows, self.target.bounds)
        return rows

    def _in_target_unit(self, rows: Rows, low: float, high: float) -> Rows:
        unit, wanted = rows.target.unit, self.target.unit
        if unit and wanted and unit != wanted:
            if (factor := units.factor(unit, wanted)) is None:
                raise ErrbandError(
                    f"The new targets are in {unit!r}, but the model's are in {wanted!r}. "
                    "Convert them."
                )
            notice(f"The new targets are converted from {unit!r} to the model's {wanted!r}.")
            rows = rows.scaled(factor)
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
                rows = rows.scaled(100 if unit else 0.01).with_y(points)
        return replace(rows, target=replace(rows.target, unit=wanted))


def _relative(weights: Floats, average: float) -> Floats | None:
    """Single precision hides the rounding of a common factor, which training would amplify."""
    relative = np.maximum(weights / average, _LEAST_WEIGHT).astype(np.float32).astype(np.float64)
    return None if (relative == 1).all() else relative


def prepare(
    rows: Rows, schema: Schema, by_name: bool, bounds: tuple[float, float], seed: int, robust: bool
) -> tuple[Setup, TrainingData]:
    """Standardise aligned rows. With `robust`, an input's outliers do not count in its scale."""
    x = np.require(schema.encode(rows.table).matrix, np.float64, ["C", "W", "O"])
    inputs, scaling = Scaling.fit(x, schema.familiar if robust else None), Scaling.fit(rows.y)
    x -= inputs.centre  # in place, since the matrix can be most of the memory
    x /= inputs.scale
    target = replace(
        rows.target, bounds=bounds, centre=scaling.centre.item(), scale=scaling.scale.item()
    )
    ends = (target.centre + sds * target.scale for sds in (-2, 2))
    setup = Setup(
        schema=replace(schema, targets=(TargetRange(target.name or "", *ends),)),
        inputs=inputs,
        farthest=_FARTHEST,
        unknown=UnknownValues.for_columns(len(schema.fields)),
        targets=(target,),
        seed=seed,
        rows=len(x),
        names=tuple(rows.table.names),
        by_name=by_name,
        group_name=rows.group_name,
        batches=(Batch.of(rows.y),),
        qualifier_names=rows.qualifier_names,
        average_weight=float(rows.observed.weight.mean()),
    )
    return setup, TrainingData(
        x=x,
        observed=setup.latent(rows.observed),
        seed=seed,
        continuous=schema.continuous,
        sources=schema.sources,
        familiar=inputs.apply(schema.familiar),
        groups=rows.group_codes(),
        bounds=target.standard_bounds,
        zero=float(target.standardise(np.zeros(()))),
        input_zeros=inputs.apply(np.zeros(x.shape[1])),
        clock=schema.clock,
        times=rows.times,
    )
