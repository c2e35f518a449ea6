"""Monitoring's figures as tables and sentences, for the terminal and the page alike."""

import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from errband.monitoring.movement import Movement
from errband.monitoring.result import Comparison, MonitorResult
from errband.report.numbers import rounded
from errband.report.tabular import Row, Tabular
from errband.scoring.segments import Segment
from errband.scoring.statistics import Coverage
from errband.scoring.text import segments_grid

_WIDTH, _TABLE_WIDTH, _MOST_INPUTS = 100, 120, 15
_WINNERS = {
    "model": "This model's squared errors are clearly smaller.",
    "incumbent": "The incumbent's squared errors are clearly smaller.",
    None: "Neither's squared errors are clearly smaller.",
}


def monitor_text(result: MonitorResult) -> str:
    """The whole result as plain text, with the verdict last."""
    grids = [] if result.targets else outcome_grids(result)
    for name, each in result.targets.items():
        grids += [replace(g, title=f"{_printable(name)}: {g.title}") for g in outcome_grids(each)]
    parts = [grid.as_text(_TABLE_WIDTH) for grid in (*grids, inputs_grid(result.inputs))]
    start, advice = (textwrap.fill(_printable(t), _WIDTH) for t in (opening(result), result.advice))
    return "\n".join([start + "\n", *parts, f"Verdict: {result.verdict}.", advice])


def opening(result: MonitorResult) -> str:
    """Say what was looked at."""
    counts = [f"{each.scored:,} of {name!r}" for name, each in result.targets.items()]
    scored = ", ".join(counts) or f"{result.scored:,}"
    return (
        f"Looked at {result.rows:,} row{'s' * (result.rows > 1)}, of which {result.flagged:.1%} "
        f"are flagged as unlike the training rows. Outcomes scored: {scored}."
    )


def outcome_grids(result: MonitorResult) -> list[Tabular]:
    """One target's tables: over time, by segment and against the incumbent."""
    if not result.scored:
        return []
    against = result.against
    periods = (result.periods if len(result.periods) > 1 else {}) | {"all": _overall(result)}
    rivals = None if against is None else against.periods | {"all": against.incumbent_rmse}
    grids = [_with_rival(segments_grid("Over time", periods), periods, rivals)]
    if segments := result.segments:
        rivals = None if against is None else against.segments
        grids.append(_with_rival(segments_grid("Segments", segments), segments, rivals))
    return grids + ([_against(against)] if against else [])


def inputs_grid(movements: Mapping[str, Movement]) -> Tabular:
    """The inputs that have moved most."""
    rows = tuple(
        Row(
            (
                name[:24],
                "YES" if each.moved else "no",
                f"{each.shift:.0%}",
                f"{each.rows:,}",
                f"{each.unfamiliar:.1%}",
                each.was,
                each.now,
            )
        )
        for name, each in list(movements.items())[:_MOST_INPUTS]
    )
    note = (
        "The shift is the share of the latest rows that would have to change for them to look as "
        "in training. A number is shown by its median and quartiles."
    )
    if len(movements) > len(rows):
        note += f" These are the first {len(rows)} of {len(movements):,} inputs."
    header = ("", "moved", "shift", "latest rows", "flagged", "in training", "now")
    return Tabular("Inputs", header, rows, note)


def _overall(result: MonitorResult) -> Segment:
    figures: list[Any] = [result.actual, result.expected, result.total_sd, result.rmse]
    shares: list[Any] = [result.coverage, *(result.coverage_interval or ())]
    return Segment(Coverage(result.scored, *shares), *figures)


def _with_rival(grid: Tabular, names: Iterable[str], rmses: Mapping[str, float] | None) -> Tabular:
    """Add the incumbent's RMSE in each of the parts that the grid's lines are of."""
    if rmses is None:
        return grid
    cells = (rounded(rmses[name]) if name in rmses else "" for name in names)
    rows = (
        Row((*r.cells[:3], cell, *r.cells[3:])) for r, cell in zip(grid.rows, cells, strict=True)
    )
    return replace(grid, header=(*grid.header[:3], "incumbent", *grid.header[3:]), rows=tuple(rows))


def _against(found: Comparison) -> Tabular:
    rows = (
        Row(("this model", rounded(found.rmse), rounded(found.mae))),
        Row(("the incumbent", rounded(found.incumbent_rmse), rounded(found.incumbent_mae))),
    )
    note = f"On the {found.rows:,} rows that both predicted. {_WINNERS[found.winner]}"
    return Tabular("Against the incumbent", ("", "RMSE", "mean absolute error"), rows, note)


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in text)
