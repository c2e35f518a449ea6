"""Reading the arguments of a fit or an update that has several targets, as one target's each."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from errband.core.errors import ErrbandError
from errband.core.options import option, spelled
from errband.core.pairing import check_same_order, unmasked
from errband.core.progress import collecting, notice
from errband.estimators.inputs import by_name, has_names, read_roles
from errband.estimators.qualifiers import Qualifiers
from errband.tables.cells.interpret import retype
from errband.tables.names import fold, listing, match_names
from errband.tables.options import expected_of_roles
from errband.tables.table import Table, as_table

MOST_TARGETS = 500


def count_targets(X: Any, y: Any) -> int:
    """Say how many targets `y` names, or holds as its columns."""
    if lists_names(X, y):
        return len(y)
    if isinstance(y, list | tuple):
        return len(y[0]) if y and isinstance(y[0], list | tuple | np.ndarray) else 1
    shape: Any = getattr(y, "shape", ())
    return int(shape[1]) if len(shape) == 2 and not hasattr(y, "nnz") else 1


def lists_names(X: Any, y: Any) -> bool:
    """Tell a list of columns' names from a target's values, which may be text as well."""
    if not (isinstance(y, list | tuple) and y and all(isinstance(each, str) for each in y)):
        return False
    names = X.names if isinstance(X, Table) else list(map(str, getattr(X, "columns", ())))
    found = any(at is not None for at in match_names(y[:MOST_TARGETS], names))
    return found or (bool(names) and len(y) != X.shape[0])


@dataclass(frozen=True)
class Measurements:
    """A table that holds the columns of the `targets`, and the qualifiers of each target."""

    table: Table
    targets: dict[str, Qualifiers]
    others: frozenset[str]

    @classmethod
    def gather(
        cls, X: Any, y: Any, given: Qualifiers, table: Table, known: Sequence[str] = ()
    ) -> Self:
        """`table` holds `X`. A matrix's columns get the `known` names, if there are any."""
        if count_targets(X, y) > MOST_TARGETS:
            raise ErrbandError(
                f"There are {count_targets(X, y):,} targets, and the limit is {MOST_TARGETS}."
            )
        for key, values in given._asdict().items():
            for each in values.values() if isinstance(values, Mapping) else [values]:
                check_same_order(X, each, key)
        if lists_names(table, y):
            names = [table.column(name).name for name in y]
        else:
            check_same_order(X, y)
            table, names = _with_targets(table, y, known)
        if len(set(names)) < len(names):
            raise ErrbandError(f"A target is named twice among {listing(names)}.")
        every = list(dict.fromkeys([*_as_known(names, known), *known]))
        sds, sides = (for_each(getattr(given, key), every, key) for key in ("y_sd", "censoring"))
        renamed = dict(zip(names, every, strict=False))
        table = table.renamed([renamed.get(name, name) for name in table.names])
        targets = {
            name: given._replace(y_sd=sds.get(name), censoring=sides.get(name))
            for name in renamed.values()
        }
        for each in targets.values():
            for key, name in each.names.items():
                check_no_target(table, name, key, list(targets))
        named = (name for each in targets.values() for name in each.names.values())
        others = {table.column(name).name for name in named} | {*targets}
        return cls(table, targets, frozenset(others))

    def table_of(self, name: str) -> Table:
        """Leave out the other targets, and the columns that qualify only them."""
        own = {self.table.column(each).name for each in self.targets[name].names.values()}
        return self.table.drop(self.others - own - {name})

    def roles_of(self, name: str, roles: Any) -> Any:
        """Keep of a model's `roles` those that concern one target's table."""
        table = self.table_of(name)
        kept = (c for c in read_roles(roles) if str(c) in table or str(c) not in self.table)
        return roles and {column: roles[column] for column in kept}

    def typed(self, roles: Any, groups: Any) -> Self:
        """Read the inputs from all the rows, so that every target takes them in the same way."""
        table = self.table
        chosen = table.roles | {table.column(str(c)).name: r for c, r in read_roles(roles).items()}
        spared = self.others | ({table.column(groups).name} if isinstance(groups, str) else set())
        inputs, wanted = table.drop(spared), expected_of_roles(chosen)
        expected = [wanted.get(name) for name in inputs.names]
        read = retype(inputs.columns, expected, table.origin, table.missing, table.percent)
        columns = (*read, *(column for column in table.columns if column.name in spared))
        return replace(self, table=replace(table, columns=columns))


def check_no_target(table: Table, given: Any, key: str, targets: Sequence[str]) -> None:
    """Refuse an argument that names the column of a target."""
    if isinstance(given, str) and table.column(given).name in targets:
        raise ErrbandError(f"{given!r} is a target, so it cannot also be {option(key)}.")


def for_each(given: Any, names: Sequence[str], key: str) -> dict[str, Any]:
    """Split an argument among the targets. It is a dict, or has a column for each of them."""
    if given is None:
        return {}
    if isinstance(given, Mapping):
        return by_name(given, names, key)
    if isinstance(given, str) or np.ndim(given) != 2 or np.shape(given)[1] != len(names):
        flag = f"{option(key)} TARGET=COLUMN"
        how = spelled(flag, f"a dict such as {key}={{{names[0]!r}: ...}}, or a column for each")
        raise ErrbandError(f"There are several targets, so say whose it is: give {how}.")
    columns = list(np.asarray(unmasked(given)).T)
    headers = list(map(str, given.columns)) if has_names(given) else []
    if set(headers) == set(names):
        return dict(zip(headers, columns, strict=True))
    for header, own in zip(headers, names, strict=False):
        mentioned = [name for name in names if fold(name) in fold(header)]
        if mentioned and own not in mentioned:
            raise ErrbandError(
                f"The column {header!r} of {key} is in the place of the target {own!r}. Give the "
                f"columns the targets' own names, or their order: {listing(names)}."
            )
    return dict(zip(names, columns, strict=True))


class Notices:
    """Gives a notice once if every target has it, and otherwise with the names of those that do."""

    def __init__(self) -> None:
        self._targets: list[str] = []
        self._said: dict[str, dict[str, None]] = {}

    @contextmanager
    def of(self, name: str) -> Iterator[None]:
        """Work on one target. Its name leads any error or finding."""
        self._targets += [name] * (name not in self._targets)
        with collecting(f"For {name!r}: ") as said:
            try:
                yield
            except ErrbandError as error:
                lead = "" if repr(name) in str(error) else f"For {name!r}: "
                raise type(error)(f"{lead}{error}") from None
        for text in said:
            self._said.setdefault(text, {})[name] = None

    def give(self) -> None:
        """Pass on all that was said."""
        for text, names in self._said.items():
            plain = len(names) == len(self._targets) or all(repr(name) in text for name in names)
            notice(text if plain else f"For {listing(list(names))}: {text}")


def _with_targets(table: Table, y: Any, known: Sequence[str]) -> tuple[Table, list[str]]:
    if isinstance(name := getattr(y, "name", None), str) and match_names([name], known) != [None]:
        y = as_table({name: y})
    values = as_table(y) if has_names(y) else _as_matrix(y)
    if len(values) != len(table):
        raise ErrbandError(f"X has {len(table)} rows, but y has {len(values)}.")
    if not has_names(y):
        count = len(values.names)
        if known and count != len(known):
            raise ErrbandError(f"y has {count} columns, but the model has {len(known)} targets.")
        values = values.renamed(known or [f"y{at}" for at in range(count)])
        if not known and (taken := sorted(set(values.names) & set(table.names))):
            raise ErrbandError(
                f"X has a column {taken[0]!r}, which is also the name that a column of y would "
                "get. Give y as a data frame, with other names."
            )
    inputs = table.drop(set(values.names) & set(table.names))
    return replace(inputs, columns=inputs.columns + values.columns), list(values.names)


def _as_matrix(y: Any) -> Table:
    if np.ndim(y) != 2:
        raise ErrbandError("The model has several targets, so y must have a column for each.")
    return as_table(np.asarray(unmasked(y)) if np.asarray(y).dtype.kind in "biuf" else y)


def _as_known(names: Sequence[str], known: Sequence[str]) -> list[str]:
    return list(by_name(dict.fromkeys(names), known, "y")) if known else list(names)
