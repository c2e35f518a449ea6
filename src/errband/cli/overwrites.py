"""Refusing to write over work that exists nowhere else, unless `--force` is given."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, TypeAlias

import click

from errband.core.errors import ErrbandError
from errband.core.progress import Muted, reporting, status

if TYPE_CHECKING:
    from errband.estimators.base import BaseRegressor
    from errband.estimators.rows import Rows
    from errband.tables.table import Table

Cells: TypeAlias = Callable[[], Iterator[list[Any]]]
force_option = click.option(
    "--force", is_flag=True, help="Replace the output even if work would be lost."
)
_YEAR = 365 * 86_400.0


@contextmanager
def model_lock(path: str) -> Iterator[None]:
    """Take turns with other commands that replace this model, so that none undoes another."""
    import portalocker

    from errband.core.files import hidden_beside

    if os.path.exists(path) and not os.path.isfile(path):
        yield  # a device or a pipe
        return
    lock = portalocker.TemporaryFileLock(str(hidden_beside(path, "lock")))
    try:
        try:
            lock.acquire()
        except portalocker.AlreadyLocked:
            status(f"Waiting for another command to finish with {path}...")
            lock.acquire(timeout=_YEAR, fail_when_locked=False)
    except (OSError, portalocker.LockException) as error:
        raise ErrbandError(
            f"Cannot write {path}: {getattr(error, 'strerror', '') or error}."
        ) from error
    try:
        yield
    finally:
        lock.release()


def protect_model(
    path: str, rows: "Mapping[str, Rows | None]", failed: "Table | None" = None
) -> None:
    """Refuse to save a model over another kind of file, or over results that it lacks.

    `rows` are those of each of its targets, and `failed` its failed runs.
    """
    from errband.estimators.names import load
    from errband.estimators.several import by_target
    from errband.estimators.updating import count_unrecorded

    if not _has_content(path):
        return
    with reporting(Muted()):
        try:
            old = by_target(model := load(path))
        except ErrbandError:
            raise _refusal(f"{path} exists, and is no model that errband can open") from None
        if len(old) == len(rows) == 1:  # a lone target may have been renamed
            rows = dict(zip(old, rows.values(), strict=True))
        each = (count_unrecorded(m.setup_, m.training_rows_, rows.get(n)) for n, m in old.items())
        if lacking := max(each):
            raise _refusal(
                f"{path} holds {lacking:,} row{'s' * (lacking > 1)} from `errband update` that the "
                "new model would lack"
            )
        if lacking := model.unfinished_.count_unrecorded(model.schema_, failed):
            raise _refusal(
                f"{path} holds {lacking:,} failed run{'s' * (lacking > 1)} from `errband update` "
                "that the new model would lack"
            )


def protect_from_output(path: str | None) -> None:
    """Refuse to write a table, a page or a picture over a model."""
    from errband.storage.archive import is_archive

    if path is not None and _has_content(path) and is_archive(path):
        raise _refusal(f"{path} is a model file")


def check_report(path: str | None, inputs: list[str], force: bool) -> None:
    """Refuse a page that cannot be written or would replace an input or a model."""
    from errband.core.files import check_writable

    if path is not None:
        check_writable(path, inputs)
        if not force:
            protect_from_output(path)


def protect_results(
    path: str | None, model: "BaseRegressor", headers: list[str], rows: int, cells: Cells
) -> None:
    """Refuse to replace an earlier output into which results have been typed.

    The new output has `rows` rows, and starts with the columns `headers`, which hold `cells()`.
    """
    from errband.estimators.several import by_target
    from errband.tables.output.typed_results import Rewrite, find_typed_column

    if path is None or not _has_content(path):
        return
    protect_from_output(path)
    learnt = {
        each.setup_.target.name or "": () if each.training_rows_ is None else each.training_rows_.y
        for each in by_target(model).values()
    }
    rewrite = Rewrite(headers, rows, cells, model.schema_.names, learnt, _recorded(path, model))
    typed = None
    with reporting(Muted()), suppress(ErrbandError):  # what is no table holds no typed results
        typed = find_typed_column(path, rewrite)
    if typed is not None:
        raise _refusal(f"{path} has entries in its column {typed!r} that the new output would lack")


def protect_sheet(path: str | None, headers: list[str], columns: list[Any]) -> None:
    """Refuse to write a design of these columns over a sheet that has been filled in."""
    from errband.tables.output.filled_sheets import find_filled_column

    if path is None or not _has_content(path):
        return
    protect_from_output(path)
    filled = None
    with reporting(Muted()), suppress(ErrbandError):  # what is no table holds no results
        filled = find_filled_column(path, headers, columns)
    if filled is not None:
        raise _refusal(f"{path} has entries in its column {filled!r} that the new sheet would lack")


def _recorded(path: str, model: "BaseRegressor") -> tuple[str, ...]:
    """Return the model's words for a failure, unless the table has failed runs that it lacks."""
    from errband.estimators.sheet import Sheet
    from errband.tables.reading import read_table

    schema, kept = model.schema_, model.unfinished_
    if not schema.failed or not kept.failed:
        return ()
    with reporting(Muted()), suppress(ErrbandError):
        sheet = Sheet.later(read_table(path, schema=schema), None, None, schema)
        if kept.followed_by(sheet, model, repeats=False).added == kept.added:
            return schema.failed
    return ()


def _has_content(path: str) -> bool:
    return path != "-" and os.path.isfile(path) and os.path.getsize(path) > 0


def _refusal(reason: str) -> ErrbandError:
    return ErrbandError(f"{reason}. Choose another name, or give --force to replace it.")
