"""Noticing that results have been typed into an earlier output, which a new one would erase."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from errband.tables.cells.frames import cell_text
from errband.tables.cells.number_cells import parse_number
from errband.tables.files.formats import open_grid
from errband.tables.names import fold, match_names, tidy
from errband.tables.options import ReadOptions
from errband.tables.output.typed_output import python_cells
from errband.tables.output.writing import PREFIX

_OURS = (
    "prediction lower upper sd noise_sd model_sd flags p_above p_below p_between score p_best "
    "p_required p_success why mean"
)
_BLOCK_CELLS = 100_000


@dataclass(frozen=True)
class Rewrite:
    """The new output's leading columns, and its model's inputs and each target's values.

    `failures` are the words for a failed run, if the model has all such runs of the old file.
    """

    headers: Sequence[str]
    rows: int
    cells: Callable[[], Iterator[list[Any]]]
    inputs: Sequence[str]
    learnt: Mapping[str, Iterable[float]]
    failures: Collection[str] = ()


def find_typed_column(path: str, new: Rewrite) -> str | None:
    """Name a column of the table at `path` that has entries of a person's own, if there is one.

    Those are any entries to the right of the predictions, targets that neither the model nor the
    new rows have, and, if the rows seem to be the same, numbers where the new rows have none.
    """
    with open_grid(path, ReadOptions(), [*new.headers, "prediction"]) as grid:
        names, size = grid.names(range(len(grid.headers))), 1 + _BLOCK_CELLS // len(grid.headers)
        written = {fold(lead + word) for lead in ("", *new.learnt) for word in _OURS.split()}
        ours = [fold(name.replace(PREFIX, "")) in written for name in names]
        start = max(
            (at for at, name in enumerate(names) if name.endswith("prediction")), default=len(names)
        )
        places, used = match_names(names, new.headers), set(match_names(new.inputs, names))
        learnt = dict(zip(match_names(list(new.learnt), names), new.learnt.values(), strict=True))
        same_columns = len(set(places) - {None}) == len(new.headers)

        def entries(at: int) -> Iterator[str]:
            known = {"", *(word.casefold() for word in new.failures)}
            texts = _texts(block.columns[at] for block in grid.blocks(size))
            return (text for text in texts if text.casefold() not in known)

        def replacements(at: int) -> Iterator[str]:
            place = places[at]
            return iter([""]) if place is None else _texts(chunk[place] for chunk in new.cells())

        for at, name in enumerate(names):
            if at > start and not ours[at] and places[at] is None:
                typed = any(entries(at)) and (
                    at not in learnt or _has_news(entries(at), [], learnt[at])
                )
            elif at in learnt:
                typed = not all(replacements(at)) and _has_news(
                    entries(at), replacements(at), learnt[at]
                )
            elif same_columns and not ours[at] and at not in used and not any(replacements(at)):
                typed = any(map(parse_number, entries(at))) and (
                    sum(len(block.rows) for block in grid.blocks(size)) == new.rows
                )
            else:
                typed = False
            if typed:
                return name
    return None


def _texts(chunks: Iterable[Any]) -> Iterator[str]:
    return (tidy(cell_text(cell)) for chunk in chunks for cell in python_cells(chunk))


def _has_news(entries: Iterable[str], others: Iterable[str], learnt: Iterable[float]) -> bool:
    known = {f"{value:.10g}" for value in learnt}.union(*map(_spellings, set(others)))
    return any(known.isdisjoint(_spellings(entry)) for entry in entries)


def _spellings(cell: str) -> Collection[str]:
    reading = parse_number(cell)
    return {f"{reading.value(mark):.10g}" for mark in ".,"} if reading else {cell}
