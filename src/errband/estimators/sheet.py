"""The rows given to `fit` or `update`, as runs: each has a result, has failed, or is pending."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import narwhals.dependencies as frames
import numpy as np

from errband.core.arrays import Bools
from errband.core.errors import ErrbandError
from errband.core.options import design_round_these
from errband.core.pairing import check_same_order, unmasked
from errband.estimators.inputs import has_names, to_table
from errband.estimators.several_arguments import lists_names
from errband.tables.cells.blanks import Blanks
from errband.tables.cells.failures import failure_words, says_failed, with_failures
from errband.tables.column import Column
from errband.tables.columns.schema import Schema
from errband.tables.names import match_names, tidy
from errband.tables.table import Table, as_table


@dataclass(frozen=True)
class Sheet:
    """`X` and `y` are the caller's, with a blank for each target that says that its run failed.

    `by_default` says that the caller left out `y`, so that it holds the model's names.
    """

    X: Any
    y: Any
    words: tuple[str, ...]
    failed: Bools | None = None
    by_default: bool = False

    @classmethod
    def read(
        cls, X: Any, y: Any, failed: Any, known: Sequence[str] = (), paired: Sequence[Any] = ()
    ) -> Self:
        """`failed` is as in `fit`. `paired` holds other arguments with a value for each row."""
        mask = _is_mask(failed)
        declared = failure_words(X.failed if isinstance(X, Table) else (), known)
        sheet = cls(X, y, failure_words(None if mask else failed, declared))
        if y is None or not (mask or sheet.words):
            return sheet
        for each in (failed, *paired):  # `X` may lose its index below
            check_same_order(X, each, "an argument")
        cells = np.array([says_failed(column, sheet.words) for column in sheet._targets])
        if mask:
            if len(failed) != cells.shape[1]:
                raise ErrbandError(f"y has {cells.shape[1]} rows, but failed has {len(failed)}.")
            cells |= np.asarray(failed, dtype=bool)
        if not sheet.names:
            return cls(X, _blanked(y, cells.T), sheet.words, np.asarray(cells.any(axis=0)))
        remarked = sheet.blank & sheet._remarked
        if not cells.any():
            return replace(sheet, failed=remarked)
        blanked = {c.name: with_failures(c, f) for c, f in zip(sheet._targets, cells, strict=True)}
        table = replace(
            sheet.table, columns=tuple(blanked.get(c.name, c) for c in sheet.table.columns)
        )
        return cls(table, y, sheet.words, cells.any(axis=0) | remarked)

    @classmethod
    def later(cls, X: Any, y: Any, failed: Any, schema: Schema, paired: Sequence[Any] = ()) -> Self:
        """Read rows for a fitted model, which knows its words and its targets' names."""
        if y is not None or not has_names(X):
            return cls.read(X, y, failed, schema.failed, paired)
        X = to_table(X) if frames.is_pyarrow_table(X) else X  # whose `columns` are no names
        headers = X.names if isinstance(X, Table) else list(map(str, X.columns))
        found = match_names([target.name for target in schema.targets], headers)
        names = [headers[at] for at in found if at is not None]
        return replace(cls.read(X, names or None, failed, schema.failed, paired), by_default=True)

    @property
    def given_y(self) -> Any:
        """`y`, unless the caller left it out."""
        return None if self.by_default else self.y

    @cached_property
    def names(self) -> list[str]:
        """The targets' columns, if they are in `X`."""
        if isinstance(self.y, str):
            return [self.y]
        return list(self.y) if lists_names(self.X, self.y) else []

    @cached_property
    def table(self) -> Table:
        """All of `X`."""
        return to_table(self.X)

    @cached_property
    def blank(self) -> Bools:
        """Which rows have no result for any target."""
        missing = self.table.missing if self.names else ()
        return np.all([_is_blank(column, missing) for column in self._targets], axis=0)

    def check_some_succeeded(self) -> None:
        """Point the way on from a first batch in which every run failed."""
        if self.failed is not None and self.failed.any() and self.blank.all():
            raise ErrbandError(
                f"No run has given a result, so there is nothing to fit. {design_round_these()}"
            )

    @cached_property
    def _targets(self) -> Sequence[Column]:
        if self.names:
            return [self.table.column(name) for name in self.names]
        flat = not has_names(self.y) and _dimensions(self.y) < 2
        return as_table({"y": self.y} if flat else self.y).columns

    @property
    def _remarked(self) -> Bools:
        """Which rows have one of the words in some other column, such as one for remarks."""
        words = [word for word in self.words if any(map(str.isalpha, word))]
        return np.any([says_failed(column, words) for column in self.table.columns], axis=0)


def _dimensions(values: Any) -> int:
    return len(values.shape) if hasattr(values, "shape") else np.array(values, dtype=object).ndim


def _is_mask(failed: Any) -> bool:
    """Tell a yes or no for each row, which may be written 1 or 0, from a list of words."""
    entries = np.array(failed, dtype=object).tolist() if _dimensions(failed) == 1 else []
    if not all(isinstance(entry, Real | np.bool_) and entry in (0, 1) for entry in entries):
        return False
    return len(entries) > 2 or any(isinstance(entry, bool | np.bool_) for entry in entries)


def _is_blank(column: Column, missing: Sequence[str]) -> Bools:
    blanks = Blanks(missing, column.name)
    wordless = column.spread([blanks.among_numbers(tidy(label)) for label in column.labels], True)
    return wordless & np.isnan(blanks.cleared(column.numbers))


def _blanked(y: Any, cells: Bools) -> Any:
    """Blank (rows, targets) cells of the targets' values, and keep their names and index."""
    if not cells.any():
        return y
    if frames.is_pandas_like_series(y) or frames.is_pandas_like_dataframe(y):
        return y.mask(cells.reshape(y.shape))
    if frames.is_polars_series(y):
        return y.clone().scatter(np.flatnonzero(cells), None)
    if has_names(y):
        table = as_table(y)
        return replace(table, columns=tuple(map(with_failures, table.columns, cells.T)))
    values = np.array(unmasked(y), dtype=object)
    values[cells.reshape(values.shape)] = None
    return values
