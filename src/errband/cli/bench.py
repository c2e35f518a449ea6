"""`errband bench`: run the papers' studies on any model, and report them."""

import shutil
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from errband.cli.completion import FILE, model_names
from errband.cli.table_options import reading_options, role_options

if TYPE_CHECKING:
    from errband.bench.datasets import Dataset
    from errband.report.tabular import Tabular

STUDIES = (
    "standard",
    "gap",
    "tuning",
    "slice-sampling",
    "ranks",
    "poster",
    "depth",
    "active",
    "toy",
    "arena",
)
_LISTS = ("--models", "--datasets", "--splits", "--rules")


class _ListsCommand(click.Command):
    """Reads `--models a b` as `--models a --models b`, which click has no setting for."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spread: list[str] = []
        open_list = None
        for word in args:
            if word.startswith("-") or word in STUDIES:
                open_list = word if word in _LISTS else None
            elif open_list and spread[-1] != open_list:
                spread.append(open_list)
            spread.append(word)
        return super().parse_args(ctx, spread)


@click.group("bench")
def command() -> None:
    """Run the papers' benchmarks on any model, and report them."""


@command.command(cls=_ListsCommand)
@click.argument("study", type=click.Choice(STUDIES), metavar="STUDY")
@click.option(
    "--models",
    multiple=True,
    metavar="MODEL...",
    shell_complete=model_names,
    help="Names such as pbp-1 or bn-bo-2:tune=true, or your own as package.module:factory. "
    "[default: the study's]",
)
@click.option(
    "--datasets",
    multiple=True,
    metavar="DATA...",
    help="UCI names, your own files as FILE or FILE:TARGET, or in the arena its own names. "
    "[default: the nine UCI tables, or the arena's eight]",
)
@click.option("--splits", multiple=True, metavar="N...", help="Such as 0-4,7. [default: all]")
@click.option(
    "--out", "-o", type=click.Path(path_type=Path), metavar="DIR", help="For the results."
)
@click.option("--jobs", type=click.IntRange(1), metavar="N", help="Workers. [default: one a core]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
@click.option("--dry-run", is_flag=True, help="List the jobs and estimate their time.")
@click.option(
    "--data-dir",
    type=FILE,
    metavar="DIR",
    help="The UCI or arena tables. [default: ERRBAND_DATA, or download]",
)
@click.option("--target", metavar="COL", help="The column to predict in your own files.")
@click.option("--group", metavar="COL", help="Hold out whole groups of COL. Not an input.")
@click.option(
    "--rules",
    multiple=True,
    metavar="RULE...",
    help="For active: random and variance (the default), or explore.",
)
@click.option(
    "--protocol",
    type=click.Choice(["rows", "paper"]),
    default="rows",
    help="With paper, the neural linear paper's models are also scored jointly, and tuned so on "
    "the last fifth of the rows. [default: rows]",
)
@click.option(
    "--seed",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    help="A model's random_state is this plus the split's number. [default: 0]",
)
@role_options
@reading_options
def run(
    study: str,
    models: tuple[str, ...],
    datasets: tuple[str, ...],
    splits: tuple[str, ...],
    out: Path | None,
    jobs: int | None,
    scheduler: str | None,
    dry_run: bool,
    rules: tuple[str, ...],
    protocol: str,
    seed: int,
    reading: dict[str, Any],
    data_dir: str | None,
    **data_options: Any,
) -> None:
    """Run STUDY, keeping each job's results in --out. Repeat the command to resume.

    STUDY is standard, gap, tuning, slice-sampling, ranks, poster, depth, active, toy or arena.
    The exit status is 1 if any job failed.
    """
    if jobs and scheduler:
        raise click.UsageError("Give --jobs for this machine or --scheduler for Dask, not both.")
    if out is None and not dry_run:
        raise click.UsageError("Give --out DIR, a folder for the results.")
    if study == "toy" and (datasets or data_options["group"]):
        raise click.UsageError("The toy study makes its own data: leave out --datasets, --group.")
    if study == "arena" and any((reading | data_options).values()):
        raise click.UsageError(
            "The arena's tables are fixed: leave out --target and the options on columns."
        )

    from errband.bench.arena import load_arenas
    from errband.bench.folder import ResultsFolder
    from errband.bench.identity import version_of
    from errband.bench.loading import load_datasets
    from errband.bench.models import parse_models
    from errband.bench.report.dry_run import describe_jobs
    from errband.bench.report.outline import headlines
    from errband.bench.report.scoreboard import Scoreboard
    from errband.bench.resuming import open_workers, run_into
    from errband.bench.studies import find_study, make_jobs, parse_splits, under_paper_protocol
    from errband.core.parallel import count_workers
    from errband.core.progress import status

    # As with `python -m`, a module in the current folder can be named as a model.
    sys.path.append(str(Path.cwd()))
    chosen, named = (
        find_study(study, ",".join(rules).replace(",", " ").split()),
        parse_models(models),
    )
    if protocol == "paper":
        chosen = under_paper_protocol(chosen)
    wanted = parse_splits(splits)
    for model in named:
        version_of(model)  # a model that cannot be made is refused before any download
    data: Sequence[Dataset] = []
    if study == "arena":
        data = load_arenas(datasets, data_dir)
    elif study != "toy":
        data = load_datasets(datasets, data_dir, **reading, **data_options)
    planned = make_jobs(chosen, named, data, wanted, seed)
    if dry_run or out is None:
        workers = None if scheduler else count_workers(jobs)
        _print([describe_jobs(planned, ResultsFolder(out) if out else None, workers)], width=1000)
        return
    board = Scoreboard(run_into(ResultsFolder(out), planned, open_workers(jobs, scheduler)))
    _print(headlines(board))
    status(f"{board.progress()} For all tables and figures: errband bench report {out}")
    if not all(result.done for result in board.results):
        sys.exit(1)


@command.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
def report(folder: Path) -> None:
    """Print the tables of the runs in DIR, and write report.html and the exports there."""
    from errband.bench.folder import ResultsFolder
    from errband.bench.report.benchmark_page import write_report
    from errband.bench.report.outline import outline
    from errband.bench.report.scoreboard import Scoreboard
    from errband.core.errors import ErrbandError
    from errband.core.progress import notice, status

    board = Scoreboard(ResultsFolder(folder).results())
    if not board.results:
        raise ErrbandError(f"{folder} holds no results. Give the --out of an `errband bench run`.")
    sections = outline(board)
    written = write_report(folder, board, sections)
    _print(table for section in sections for table in section.tables)
    if not all(result.done for result in board.results):
        notice(board.progress())
    status(f"wrote {written[0]}, with {', '.join(path.name for path in written[1:])} beside it")


def _print(tables: Iterable["Tabular"], width: int | None = None) -> None:
    width = width or shutil.get_terminal_size((200, 24)).columns
    click.echo("\n".join(table.as_text(width) for table in tables), nl=False)
