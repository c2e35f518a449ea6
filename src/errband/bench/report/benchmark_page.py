"""The benchmark's report: one HTML page with every table and figure, and the exports."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from errband.bench.report import outline
from errband.bench.report.arena_plot import WORST_SHOWN, arena_image, arena_plot
from errband.bench.report.effects import effects
from errband.bench.report.exports import exports
from errband.bench.report.outline import Section
from errband.bench.report.paper_tables import JOINTLY, JointScoreboard
from errband.bench.report.ranks import count_splits, ranked_groups
from errband.bench.report.score_plots import (
    NATS_SHOWN,
    calibration_plot,
    effect_plot,
    score_plot,
    time_plot,
)
from errband.bench.report.scoreboard import (
    COMPARED,
    HELD_OUT,
    METRIC_NAMES,
    Scoreboard,
    model_order,
)
from errband.bench.report.study_plots import active_plot, critical_difference_plot, toy_plot
from errband.core.files import atomic_write
from errband.core.progress import task
from errband.core.version import __version__
from errband.report.images import inline_figure
from errband.report.page import element, escape, folded, page, paragraph

PAGE, ARENA_IMAGE = "report.html", "arena.png"
_TRACEBACKS_SHOWN = 10
_MOST_MODELS, _MOST_DATASETS = 100, 36
_TOYS = {"cubic-gap": "with a gap (Ober & Rasmussen)", "cubic": "on 20 rows (the PBP poster)"}

Pictures = Iterator[tuple[Figure, str]]


def write_report(folder: Path, board: Scoreboard, sections: Sequence[Section]) -> list[Path]:
    """Write the page and the exports into `folder`, and return their paths."""
    texts = {PAGE: _page(board, sections)} | exports(board, sections)
    contents = {name: text.encode(errors="replace") for name, text in texts.items()}
    if "arena" in board.protocols():
        contents[ARENA_IMAGE] = arena_image(board)
    for name, content in contents.items():
        with atomic_write(folder / name) as file:
            file.write(content)
    return [folder / name for name in contents]


def _page(board: Scoreboard, sections: Sequence[Section]) -> str:
    parts = []
    protocols = board.protocols()
    drawable = (
        len(board.models(*protocols)) <= _MOST_MODELS
        and len(board.datasets(*protocols)) <= _MOST_DATASETS
    )
    with task("Drawing the report", len(sections)) as advance:
        for section in sections:
            markup = [table.as_html() for table in section.tables]
            pictures = _pictures(board, section.heading) if drawable else ()
            markup += [inline_figure(*picture) for picture in pictures]
            markup += [folded(table.title, table.as_html()) for table in section.details]
            if section.heading == outline.PROBLEMS:
                markup += _tracebacks(board)
            parts.append((section.heading, "\n".join(markup)))
            advance(1)
    complete = all(result.done for result in board.results)
    opening = paragraph(board.progress(), "" if complete else "warning") + paragraph(
        f"Made by errband {__version__}. Scores are in the target's own units. A higher log "
        "likelihood is better, and so are a lower RMSE, CRPS and interval score. Rows in italics "
        "are other people's published figures.",
        "note",
    )
    if not drawable:
        limits = f"{_MOST_MODELS} models and {_MOST_DATASETS} data sets"
        opening += paragraph(f"There are no plots: they can hold at most {limits}.", "warning")
    return page("Benchmark report", opening, parts)


def _tracebacks(board: Scoreboard) -> list[str]:
    examples = {r.outcome.error: r for r in reversed(board.results) if r.outcome.traceback}
    return [
        folded(f"Traceback of {result.slot}", element("pre", escape(result.outcome.traceback)))
        for result in list(examples.values())[:_TRACEBACKS_SHOWN]
    ]


def _pictures(board: Scoreboard, heading: str) -> Pictures:
    for protocol in HELD_OUT:
        if heading == outline.held_out_heading(protocol):
            yield from _held_out_pictures(board, protocol)
    yield from _effect_pictures(board, heading)
    drawn = {
        outline.ARENA: _arena_pictures,
        outline.RANKS: _rank_pictures,
        outline.PAPER_PROTOCOL: _paper_pictures,
        outline.ACTIVE: _active_pictures,
        outline.TOY: _toy_pictures,
    }
    if heading in drawn:
        yield from drawn[heading](board)


def _held_out_pictures(board: Scoreboard, protocol: str) -> Pictures:
    where = f"on the {protocol} splits"
    far = f"more than {NATS_SHOWN:g} nats below the best"
    for metric in COMPARED:
        caption = f"Mean {METRIC_NAMES[metric]} {where}, with one standard error each way."
        if metric == "log_likelihood":
            caption += f" An arrowhead stands for a mean {far}."
        if models := board.models_with(protocol, metric):
            yield score_plot(board, protocol, metric, models), caption
    if not (models := board.models_with(protocol, "log_likelihood")):
        return
    caption = (
        f"Calibration {where}. A curve below the diagonal means intervals that are too narrow."
    )
    yield calibration_plot(board, protocol, models), caption
    caption = f"Score against time {where}. A hollow marker stands for a mean {far}."
    yield time_plot(board, protocol, models), caption


def _effect_pictures(board: Scoreboard, heading: str) -> Pictures:
    for effect in (each for each in effects(board) if each.name == heading.lower()):
        for protocol in HELD_OUT:
            for metric in COMPARED:
                if figure := effect_plot(board, effect, protocol, metric):
                    caption = (
                        f"The {METRIC_NAMES[metric]} with {effect.name} less that without, on the "
                        f"{protocol} splits that both finished: mean and standard error."
                    )
                    yield figure, caption


def _arena_pictures(board: Scoreboard) -> Pictures:
    caption = (
        "The arena's score against the time to fit. A star is a model that was run here on all "
        f"eight tables, and an arrowhead one that scores above {WORST_SHOWN}."
    )
    yield arena_plot(board), caption


def _rank_pictures(board: Scoreboard) -> Pictures:
    for group in ranked_groups(board):
        for metric in COMPARED:
            caption = (
                f"Critical-difference diagram of {group.title} by {METRIC_NAMES[metric]}, over "
                f"{count_splits(group.splits)}. Models joined by a bar do not differ at the 5% "
                "level."
            )
            yield critical_difference_plot(group, metric), caption


def _paper_pictures(board: Scoreboard) -> Pictures:
    joint = JointScoreboard(board)
    for section in outline.outline(joint):
        for figure, caption in _pictures(joint, section.heading):
            yield figure, f"{JOINTLY} {caption}"


def _active_pictures(board: Scoreboard) -> Pictures:
    for model in board.models(*board.active_protocols()):
        caption = f"Active learning with {model}: mean and standard error over the repeats."
        yield active_plot(board, model), caption


def _toy_pictures(board: Scoreboard) -> Pictures:
    done = [result for result in board.results if result.slot.protocol == "toy" and result.done]
    done.sort(key=lambda result: model_order(result.slot.model))
    whole = board.main_models("toy")
    for dataset, which in _TOYS.items():
        for sliced, how in ((True, ""), (False, ", without slice sampling")):
            shown = [
                r for r in done if r.slot.dataset == dataset and (r.slot.model in whole) == sliced
            ]
            if shown:
                caption = (
                    f"The toy problem {which}{how}. Each band is one more predictive standard "
                    "deviation, the dots are the training rows, and the dashed line is x³."
                )
                yield toy_plot(shown), caption
