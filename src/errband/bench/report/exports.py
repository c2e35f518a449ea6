"""The results as files for other programs: CSV, Markdown and LaTeX."""

from collections.abc import Sequence
from math import isnan

from errband.bench.report.outline import Section, as_markdown
from errband.bench.report.scoreboard import METRIC_NAMES, Scoreboard
from errband.bench.results import JOINT_METRICS, PAPER, Slot
from errband.tables.output.writing import as_csv

_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs,graphicx}
\begin{document}
"""


def exports(board: Scoreboard, sections: Sequence[Section]) -> dict[str, str]:
    """The text of each file, by its name."""
    tables = [table for section in sections for table in (*section.tables, *section.details)]
    # LaTeX holds only a few tables in waiting, so each is placed before the next.
    latex = "\\clearpage\n".join(table.as_latex() for table in tables)
    return {
        "scores.csv": _scores(board),
        "summary.csv": _summary(board),
        "tables.md": as_markdown(sections),
        "tables.tex": f"{_PREAMBLE}{latex}\\end{{document}}\n",
    }


def _scores(board: Scoreboard) -> str:
    names = list(dict.fromkeys(name for result in board.results for name in result.outcome.scores))
    rows: list[Sequence[object]] = [(*Slot._fields, "status", *names, "error", "file")]
    for result in board.results:
        status = "done" if result.done else "failed" if result.failed else "missing"
        scores = [result.outcome.scores.get(name, "") for name in names]
        file = "" if status == "missing" else f"jobs/{result.key}.npz"
        rows.append((*result.slot, status, *scores, result.outcome.error, file))
    return as_csv(rows)


def _summary(board: Scoreboard) -> str:
    header = (
        "protocol dataset model metric mean standard_error splits_done splits_failed splits "
        "published_mean published_standard_error source"
    )
    rows: list[Sequence[object]] = [header.split()]
    for (protocol, model, dataset), cell in board.cells.items():
        counts = len(cell.done), sum(r.failed for r in cell.results), cell.results[0].splits
        for metric in (*METRIC_NAMES, *(JOINT_METRICS if protocol.startswith(PAPER) else ())):
            ours = ["" if isnan(value) else value for value in cell.estimate(metric)]
            figure = board.published(protocol, model, dataset, metric)
            theirs = (figure.mean, figure.error, figure.source) if figure else ("", "", "")
            rows.append((protocol, dataset, model, metric, *ours, *counts, *theirs))
    return as_csv(rows)
