"""The results of the paper's protocol, whose joint scores are never ranked against those by row."""

from dataclasses import replace

from errband.bench.report.effects import effects
from errband.bench.report.ranks import ranked_groups
from errband.bench.report.score_tables import (
    CELL_KEY,
    agreement_tables,
    cite,
    published_text,
    score_table,
)
from errband.bench.report.scoreboard import HELD_OUT, Scoreboard
from errband.bench.results import JOINT_METRICS, PAPER, Result, split_kind
from errband.report.tabular import Row, Tabular

_BOTH = (
    "By row is the mean of each test row's own log density, which is what one interval promises. "
    "Jointly is the log density of all the test rows together, over their number. They measure "
    "different things, so neither is better for being higher than the other."
)
JOINTLY = "The paper's protocol, scored jointly."


class JointScoreboard(Scoreboard):
    """The results of the paper's protocol, as the usual tables and plots take them."""

    def __init__(self, board: Scoreboard) -> None:
        super().__init__(_jointly(r) for r in board.results if r.slot.protocol.startswith(PAPER))

    def record(self, protocol: str, name: str, dataset: str, metric: str) -> None:
        """Other papers score by row."""


def paper_tables(board: Scoreboard) -> tuple[list[Tabular], list[Tabular]]:
    """The main tables, and the details."""
    joint = JointScoreboard(board)
    kinds = [kind for kind in HELD_OUT if kind in joint.protocols()]
    main, details = [], []
    for kind in kinds:
        summary, departures = agreement_tables(joint, kind)
        rmse, *training = (
            score_table(joint, kind, metric, joint.main_models(kind))
            for metric in ("rmse", "train_log_likelihood", "train_rmse")
        )
        main += [rmse, summary]
        details += [departures, *training]
    main += [group.table() for group in ranked_groups(joint)]
    main += [effect.table(joint) for effect in effects(joint)]
    both = [_side_by_side(board, joint, kind) for kind in kinds]
    return [*both, *map(_marked, main)], list(map(_marked, details))


def _jointly(result: Result) -> Result:
    """The result with its joint scores in place of those by row."""
    scores = result.outcome.scores
    joint = {name.replace("joint_", ""): scores[name] for name in JOINT_METRICS if name in scores}
    slot = result.slot._replace(protocol=split_kind(result.slot.protocol))
    return replace(result, slot=slot, outcome=replace(result.outcome, scores=scores | joint))


def _marked(table: Tabular) -> Tabular:
    return replace(table, title=f"{JOINTLY} {table.title}")


def _side_by_side(board: Scoreboard, joint: Scoreboard, kind: str) -> Tabular:
    rows, sources = [], []
    for model in joint.main_models(kind):
        for dataset in joint.datasets(kind):
            if cell := board.cells.get((PAPER + kind, model, dataset)):
                figure = joint.published(kind, model, dataset, "log_likelihood")
                ours = map(cell.text, ("coverage", "log_likelihood", "joint_log_likelihood"))
                rows.append(Row((model, dataset, *ours, published_text(figure))))
                sources += [figure.source] if figure else []
    title = f"The paper's protocol. {kind.capitalize()} splits: test log likelihood, in both ways"
    header = ("model", "data set", "90% coverage", "by row", "jointly", "published")
    return Tabular(title, header, tuple(rows), f"{CELL_KEY} {_BOTH} {cite(sources)}".strip(), 2)
