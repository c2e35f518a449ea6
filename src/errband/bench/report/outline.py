"""Which tables a set of results gives, in the order and under the headings of the report."""

from collections.abc import Iterable
from dataclasses import dataclass

from errband.bench.report.effects import effects
from errband.bench.report.paper_tables import paper_tables
from errband.bench.report.poster_tables import active_tables, depth_tables, poster_tables
from errband.bench.report.ranks import ranked_groups
from errband.bench.report.same_splits import new_models, same_split_tables
from errband.bench.report.score_tables import (
    agreement_tables,
    other_published_table,
    problem_table,
    score_table,
)
from errband.bench.report.scoreboard import COMPARED, HELD_OUT, METRIC_NAMES, Scoreboard
from errband.bench.report.standings import arena_tables
from errband.report.tabular import Tabular

PROBLEMS, RANKS, POSTER, DEPTH = "Jobs without scores", "Ranks", "The PBP poster", "Depth"
ACTIVE, TOY, ARENA = "Active learning", "Toy problems", "Arena"
PAPER_PROTOCOL = "The paper's protocol"


@dataclass(frozen=True)
class Section:
    """The `tables` that a reader sees first, and the `details` that the page folds away."""

    heading: str
    tables: tuple[Tabular, ...]
    details: tuple[Tabular, ...] = ()


def outline(board: Scoreboard) -> list[Section]:
    """Every section that the results have something to say in."""
    sections = [
        _section(PROBLEMS, [problem_table(board)]),
        _section(ARENA, arena_tables(board)),
        *(_held_out(board, protocol) for protocol in HELD_OUT if protocol in board.protocols()),
        *(_same_splits(board, p, model) for p in HELD_OUT for model in new_models(board, p)),
        _section(RANKS, [group.table() for group in ranked_groups(board)]),
        *(_section(effect.name.capitalize(), [effect.table(board)]) for effect in effects(board)),
        _section(PAPER_PROTOCOL, *paper_tables(board)),
        _section(POSTER, poster_tables(board)),
        _section(DEPTH, depth_tables(board)),
        _section(ACTIVE, active_tables(board)),
        _section(TOY, [score_table(board, "toy", m, board.models("toy")) for m in COMPARED]),
    ]
    return [section for section in sections if section.tables]


def headlines(board: Scoreboard) -> list[Tabular]:
    """The few tables that close a run: what went wrong, and the main result of each study."""
    held_out = {held_out_heading(protocol) for protocol in HELD_OUT}
    sections = sorted(outline(board), key=lambda section: section.heading == PROBLEMS)
    tables: list[Tabular] = []
    for section in sections:
        tables += section.tables[: len(COMPARED)] if section.heading in held_out else section.tables
    return tables


def held_out_heading(protocol: str) -> str:
    """The heading of the section on the standard or the gap splits."""
    return f"{protocol.capitalize()} splits"


def as_markdown(sections: Iterable[Section]) -> str:
    """All the tables, under second-level headings."""
    parts = []
    for section in sections:
        parts.append(f"## {section.heading}\n")
        parts += [table.as_markdown() for table in (*section.tables, *section.details)]
    return "\n".join(parts)


def _held_out(board: Scoreboard, protocol: str) -> Section:
    models = board.main_models(protocol)
    tables = {metric: score_table(board, protocol, metric, models) for metric in METRIC_NAMES}
    summary, departures = agreement_tables(board, protocol)
    details = [departures, *(other_published_table(board, protocol, m) for m in COMPARED)]
    details += [table for metric, table in tables.items() if metric.startswith("train_")]
    first = [table for metric, table in tables.items() if not metric.startswith("train_")]
    return _section(held_out_heading(protocol), [*first, summary], details)


def _same_splits(board: Scoreboard, protocol: str, model: str) -> Section:
    tables = [table for table in same_split_tables(board, protocol, model) if table.rows]
    shown = len(COMPARED)
    return _section(f"{model} on the same {protocol} splits", tables[:shown], tables[shown:])


def _section(heading: str, tables: Iterable[Tabular], details: Iterable[Tabular] = ()) -> Section:
    return Section(heading, tuple(t for t in tables if t.rows), tuple(t for t in details if t.rows))
