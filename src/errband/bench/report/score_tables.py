"""Tables of mean scores, with the published figures beside ours."""

from collections import Counter
from collections.abc import Iterable, Sequence

from errband.bench.families import NEURAL_LINEAR, POSTER_FAMILIES, VARIATIONAL
from errband.bench.models import Model
from errband.bench.published import RECORDS, Published, published_figures
from errband.bench.report.scoreboard import COMPARED, METRIC_NAMES, Scoreboard, model_order
from errband.report.tabular import Row, Tabular

CELL_KEY = "Mean ± standard error (splits finished, out of how many if not all)."


def score_table(board: Scoreboard, protocol: str, metric: str, models: Sequence[str]) -> Tabular:
    """One row a model and one column a data set. A model's published row follows its own."""
    datasets = board.datasets(protocol)
    rows: list[Row] = []
    sources: list[str] = []

    def quote(label: str, figures: Sequence[Published | None]) -> None:
        if any(figures):
            rows.append(Row((label, *map(published_text, figures)), quoted=True))
            sources.extend(figure.source for figure in figures if figure)

    for model in models:
        cells = [board.cells.get((protocol, model, dataset)) for dataset in datasets]
        if any(texts := [cell.text(metric) if cell else "" for cell in cells]):
            rows.append(Row((model, *texts)))
            quote("  published", [board.published(protocol, model, d, metric) for d in datasets])
    for record in RECORDS if rows else ():
        quote(record, [board.record(protocol, record, d, metric) for d in datasets])
    title = f"{protocol.capitalize()} splits: {METRIC_NAMES[metric]}"
    note = f"{CELL_KEY} {cite(sources)}"
    if any(row.cells[0] in RECORDS for row in rows):
        note += " The last rows are from papers whose splits are not all the same as ours."
    return Tabular(title, ("model", *datasets), tuple(rows), note.strip())


def other_published_table(board: Scoreboard, protocol: str, metric: str) -> Tabular:
    """The published figures that stand beside no cell, where some model has run every split."""
    whole = {d for (p, _, d), cell in board.cells.items() if p == protocol and cell.complete}
    datasets = [dataset for dataset in board.datasets(protocol) if dataset in whole]
    figures = {
        key[1:3]: figure
        for key, figure in published_figures().items()
        if (key[0], key[3]) == (protocol, metric) and key[2] in whole
        if not (board.record if key[1] in RECORDS else board.published)(*key)
    }
    table = {
        model: [figures.get((model, dataset)) for dataset in datasets]
        for model in sorted({model for model, _ in figures}, key=model_order)
    }
    return Tabular(
        f"{protocol.capitalize()} splits: other published {METRIC_NAMES[metric]}, on all splits",
        ("model", *datasets),
        tuple(Row((model, *map(published_text, row)), True) for model, row in table.items()),
        cite(figure.source for row in table.values() for figure in row if figure),
    )


def agreement_tables(board: Scoreboard, protocol: str) -> list[Tabular]:
    """How many complete cells agree with the papers, and then those that do not."""
    counts: dict[tuple[str, str], Counter[str]] = {}
    departures = []
    for metric in COMPARED:
        for model in board.models(protocol):
            for dataset in board.datasets(protocol):
                cell = board.cells.get((protocol, model, dataset))
                figure = published_figures().get((protocol, model, dataset, metric))
                if not (cell and cell.complete and figure):
                    continue
                standing = figure.compare(cell.estimate(metric), metric)
                counts.setdefault((_group(model), metric), Counter())[standing] += 1
                if standing != "within":
                    texts = cell.text(metric), published_text(figure), standing
                    departures.append(Row((model, dataset, METRIC_NAMES[metric], *texts)))
    standings = ("better", "within", "worse")
    summary = [
        Row((group, METRIC_NAMES[metric], *(str(count[standing]) for standing in standings)))
        for (group, metric), count in sorted(counts.items())
    ]
    note = (
        "Only cells with every split count. Within means no further from the published mean than "
        "two combined standard errors and half of its last printed digit."
    )
    title = f"{protocol.capitalize()} splits"
    header = ("model", "data set", "score", "ours", "published", "ours is")
    return [
        Tabular(
            f"{title}: cells against the papers",
            ("models", "score", *standings),
            tuple(summary),
            note,
            2,
        ),
        Tabular(f"{title}: cells that differ from the papers", header, tuple(departures), "", 3),
    ]


def problem_table(board: Scoreboard) -> Tabular:
    """The jobs that failed or have yet to finish, gathered by cell and cause."""
    splits: dict[tuple[str, ...], list[int]] = {}
    for result in board.results:
        if not result.done:
            protocol, dataset, model, split = result.slot
            cause = result.outcome.error.partition("\n")[0][:200] or "not finished"
            splits.setdefault((model, dataset, protocol, cause), []).append(split)
    rows = [Row((*key[:3], _spans(numbers), key[3])) for key, numbers in splits.items()]
    note = "Repeating the `errband bench run` command runs these jobs again, and no others."
    header = ("model", "data set", "protocol", "splits", "cause")
    return Tabular("Jobs without scores", header, tuple(rows), note, len(header))


def published_text(figure: Published | None) -> str:
    """A published figure as it was printed."""
    return " ± ".join(filter(None, (figure.mean, figure.error))) if figure else ""


def cite(sources: Iterable[str]) -> str:
    """A sentence that names each source once."""
    tables: dict[str, list[int]] = {}
    for source in sorted(set(sources)):
        paper, _, number = source.partition(", table ")
        tables.setdefault(paper, []).extend([int(number)] if number else [])
    named = "; ".join(
        f"{paper}, table{'s' * (len(numbers) > 1)} {', '.join(map(str, sorted(numbers)))}"
        if numbers
        else paper
        for paper, numbers in tables.items()
    )
    return f"Published: {named}." if named else ""


def _group(name: str) -> str:
    model = Model.parse(name)
    if model.family in POSTER_FAMILIES:
        return f"{model.family}-1" if model.base.endswith("-1") else f"{model.family}, deeper"
    if model.base in VARIATIONAL:
        return "mfvi and mcd"
    tuning = "tuned" if model.option("tune") else "untuned"
    return f"neural linear, {tuning}" if model.base in NEURAL_LINEAR else name


def _spans(numbers: Sequence[int]) -> str:
    starts = [n for n in numbers if n - 1 not in numbers]
    ends = [n for n in numbers if n + 1 not in numbers]
    return ",".join(f"{a}-{b}" if b > a else f"{a}" for a, b in zip(starts, ends, strict=True))
