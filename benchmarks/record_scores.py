"""The committed scores, scores.csv, and the files that are generated from it."""

import csv
import fcntl
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from errband.bench.estimates import measured_costs
from errband.bench.models import Model
from errband.bench.recorded import RECORDED_METRICS
from errband.bench.report.arena_plot import arena_image
from errband.bench.report.outline import as_markdown, outline
from errband.bench.report.scoreboard import HELD_OUT, Scoreboard
from errband.bench.results import JOINT_METRICS, PAPER, Outcome, Result, Slot, split_kind
from errband.core.files import atomic_write
from errband.tables.output.writing import as_csv

ROOT = Path(__file__).parents[1]
SCORES = ROOT / "benchmarks" / "scores.csv"
RECORDED = ROOT / "src" / "errband" / "bench" / "recorded.csv"
ARENA_IMAGE = ROOT / "docs" / "images" / "arena.png"
METRICS = ("log_likelihood", "rmse", "crps", "coverage")
TIMES = ("fit_seconds", "fit_cpu_seconds", "predict_cpu_seconds", "train_predict_cpu_seconds")
# The significant digits that are kept of each score.
DIGITS = (
    dict.fromkeys(METRICS, 6)
    | {f"train_{metric}": 4 for metric in METRICS}
    | {"crps": 4, "coverage": 3, "train_coverage": 3}
    | dict.fromkeys(TIMES, 3)
    | dict(zip(JOINT_METRICS, (6, 4), strict=True))
)
COLUMNS = (*Slot._fields, "splits", "revision", *DIGITS, "curve", "error")
OPENING = """\
# Results

These tables are generated from the per-split scores in `benchmarks/scores.csv`, by
`python benchmarks/record.py --tables`. The scores come from `python benchmarks/record.py all`, and
[Benchmarks](benchmarks.md) describes the protocols. Times are CPU seconds on one core. For `pbp`,
`constant`, `ridge`, and `bp` and `vi` on the five small tables, it is an Intel Xeon (Skylake) at
2.0 GHz. For `default` it is a later Xeon at 2.6 GHz. For most of the rest it is an AMD EPYC
(Zen 3), which takes 0.6 to 1.2 times as long as the Skylake. The times of `gp`, and of Ober &
Rasmussen's untuned models on the small tables, include other Xeons, so they are only a rough guide.
Rows in italics are other people's published figures. A blank cell has not been run, and
`python benchmarks/record.py` lists what is left.
"""

Line = dict[str, str]


def to_line(result: Result, revision: int) -> Line:
    """A result as a line of the file."""
    outcome, scores = result.outcome, result.outcome.scores
    fields = [*result.slot, result.splits, revision]
    fields += [f"{scores[n]:.{d}g}" if n in scores else "" for n, d in DIGITS.items()]
    fields += [" ".join(f"{value:.4g}" for value in outcome.series.get("curve", []))]
    return dict(zip(COLUMNS, map(str, [*fields, outcome.error.partition("\n")[0]]), strict=True))


def to_result(line: Line) -> Result:
    """A line of the file as a result."""
    scores = {name: float(line[name]) for name in DIGITS if line[name]}
    series = {"curve": [float(value) for value in line["curve"].split()]} if line["curve"] else {}
    return Result(slot_of(line), int(line["splits"]), Outcome(scores, series, error=line["error"]))


def to_results(lines: Iterable[Line]) -> Iterator[Result]:
    """Both protocols fit an untuned model alike, so its line under the paper's serves for both."""
    for result in map(to_result, lines):
        yield result
        protocol, _, model, _ = result.slot
        if protocol.startswith(PAPER) and not Model.parse(model).option("tune"):
            yield replace(result, slot=result.slot._replace(protocol=split_kind(protocol)))


def slot_of(line: Line) -> Slot:
    """Which job a line is about."""
    return Slot(line["protocol"], line["dataset"], line["model"], int(line["split"]))


def read_lines(path: Path = SCORES) -> list[Line]:
    """The lines of the file, if there is one."""
    return list(csv.DictReader(path.read_text("utf-8").splitlines())) if path.exists() else []


def merge(new: Iterable[Line], path: Path = SCORES) -> None:
    """Add lines. A model keeps only its highest revision, so no mean ever mixes two."""
    with _locked(path.parent):
        lines = [*read_lines(path), *new]
        latest: dict[str, int] = {}
        for line in lines:
            latest[line["model"]] = max(int(line["revision"]), latest.get(line["model"], 0))
        kept = {slot_of(e): e for e in lines if int(e["revision"]) == latest[e["model"]]}
        _write(path, as_csv([COLUMNS, *(list(kept[slot].values()) for slot in sorted(kept))]))


def generated_files() -> dict[Path, str]:
    """The documentation's tables, and the times and scores that ship with `errband bench`."""
    results = sorted(to_results(read_lines()), key=lambda result: result.slot)
    costs = [(*key, f"{cost:.2g}") for key, cost in sorted(measured_costs(results).items())]
    return {
        ROOT / "docs" / "results.md": f"{OPENING}\n{as_markdown(outline(Scoreboard(results)))}",
        ROOT / "src" / "errband" / "bench" / "costs.csv": as_csv(
            [("protocol", "model", "dataset", "cpu_seconds"), *costs]
        ),
        RECORDED: shipped_scores(results),
    }


def shipped_scores(results: Iterable[Result]) -> str:
    """The scores that a user's run is compared with, split by split."""
    columns = (*Slot._fields, "splits", *RECORDED_METRICS)
    kept = [to_line(r, 0) for r in results if r.slot.protocol in HELD_OUT and r.done]
    return as_csv([columns, *([line[name] for name in columns] for line in kept)])


def write_generated_files() -> None:
    """Bring the generated files up to date, and the README's image of the arena."""
    with _locked(SCORES.parent):
        for path, text in generated_files().items():
            _write(path, text)
        board = Scoreboard(to_results(read_lines()))
        if "arena" in board.protocols():
            with atomic_write(ARENA_IMAGE) as file:
                file.write(arena_image(board))


def _write(path: Path, text: str) -> None:
    with atomic_write(path) as file:
        file.write(text.encode())


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    # The folder is what is locked, since the file is replaced on every write.
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
