"""The tables of the PBP poster, which have one row a data set."""

from errband.bench.families import POSTER
from errband.bench.models import Model
from errband.bench.report.score_tables import CELL_KEY, cite, published_text
from errband.bench.report.scoreboard import Scoreboard
from errband.bench.results import active_rule
from errband.report.tabular import Row, Tabular

# A column's heading, and its protocol, model and metric.
Columns = dict[str, tuple[str, str, str]]


def poster_tables(board: Scoreboard) -> list[Tabular]:
    """The scores of `vi`, `bp` and `pbp` with one hidden layer, and their running times."""
    present = [name for name in POSTER if name in board.models("standard")]

    def columns(metric: str, label: str) -> Columns:
        return {f"{Model.parse(m).family} {label}": ("standard", m, metric) for m in present}

    scores = columns("rmse", "RMSE") | columns("log_likelihood", "log likelihood")
    caveat = (
        "Ours are CPU seconds on one core and include tuning. The poster's are from another "
        "machine and other code."
    )
    return [
        _table(board, "One hidden layer: test scores", scores),
        _table(
            board, "One hidden layer: time to fit", columns("fit_cpu_seconds", "seconds"), caveat
        ),
    ]


def depth_tables(board: Scoreboard) -> list[Tabular]:
    """Test RMSE, for each model that was run at three or more depths."""
    series: dict[str, Columns] = {}
    for name in board.models("standard"):
        model = Model.parse(name)
        depth = model.option("depth") or model.base.removeprefix(model.family).lstrip("-")
        others = tuple(pair for pair in model.options if pair[0] != "depth")
        if depth:
            heading = f"{depth} layer{'s' * (depth != '1')}"
            label = Model(model.family, others).name
            series.setdefault(label, {})[heading] = ("standard", name, "rmse")
    return [
        _table(board, f"Test RMSE by depth: {label}", columns)
        for label, columns in series.items()
        if len(columns) >= 3
    ]


def active_tables(board: Scoreboard) -> list[Tabular]:
    """For each model, the test RMSE after the last added row, by the rule that chose the rows."""
    protocols = board.active_protocols()
    return [
        _table(
            board,
            f"Active learning, test RMSE after nine added rows: {model}",
            {active_rule(p): (p, model, "rmse") for p in protocols},
            "Here a split is one repeat, and a column names the way that rows were chosen.",
        )
        for model in board.models(*protocols)
    ]


def _table(board: Scoreboard, title: str, columns: Columns, note: str = "") -> Tabular:
    rows, sources = [], []
    protocols = [protocol for protocol, _, _ in columns.values()]
    for dataset in board.datasets(*protocols):
        ours, figures = [], []
        for protocol, model, metric in columns.values():
            cell = board.cells.get((protocol, model, dataset))
            ours.append(cell.text(metric) if cell else "")
            figures.append(board.published(protocol, model, dataset, metric))
        if any(ours):
            rows.append(Row((dataset, *ours)))
            if any(figures):
                rows.append(Row(("  published", *map(published_text, figures)), quoted=True))
                sources += [figure.source for figure in figures if figure]
    text = " ".join(filter(None, (CELL_KEY, note, cite(sources))))
    return Tabular(title, ("data set", *columns), tuple(rows), text)
