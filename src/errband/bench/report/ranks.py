"""Mean ranks over the standard splits, for the papers' groups of models and for all together."""

from dataclasses import dataclass

from errband.bench.families import NEURAL_LINEAR, VARIATIONAL, tuned
from errband.bench.published import published_figures
from errband.bench.report.score_tables import cite, published_text
from errband.bench.report.scoreboard import (
    COMPARED,
    METRIC_NAMES,
    Scoreboard,
    format_estimate,
    format_p_value,
)
from errband.evaluation.statistics import Ranking, rank_models
from errband.report.tabular import Row, Tabular

_GROUPS = {
    "the tuned models": tuned(NEURAL_LINEAR),
    "the untuned models": (*NEURAL_LINEAR, *VARIATIONAL),
}


@dataclass(frozen=True)
class RankedGroup:
    """The ranking of `models` by each score, over the `splits` that all of them have run."""

    title: str
    models: tuple[str, ...]
    rankings: dict[str, Ranking]
    splits: int
    left_out: int
    as_published: bool

    def table(self) -> Tabular:
        """The mean ranks, with the paper's where it ranked the same models on the same splits."""
        header, columns, sources = ["model"], [list(self.models)], []
        for metric, ranking in self.rankings.items():
            header.append(METRIC_NAMES[metric])
            columns.append([format_estimate(rank, "rank") for rank in ranking.ranks])
            if self.as_published:
                figures = [
                    published_figures().get(("ranks", m, "all", metric)) for m in self.models
                ]
                header.append("published")
                columns.append([published_text(figure) for figure in figures])
                sources += [figure.source for figure in figures if figure]
        tests = " and ".join(format_p_value(r.p_value) for r in self.rankings.values())
        difference = next(iter(self.rankings.values())).critical_difference
        note = f"Over {count_splits(self.splits)}; 1 is best, and a failed job ranks last. "
        if self.left_out:
            verb = "is" if self.left_out == 1 else "are"
            some = f"{count_splits(self.left_out)} that only some of the models have run"
            note += f"{some} {verb} left out. "
        note += f"Friedman: {tests}. Critical difference: {difference:.2f}. {cite(sources)}"
        rows = tuple(Row(cells) for cells in zip(*columns, strict=True))
        return Tabular(f"Mean ranks of {self.title}", tuple(header), rows, note.strip())


def count_splits(count: int) -> str:
    """Such as `1 split` or `20 splits`."""
    return f"{count} split{'s' * (count != 1)}"


def ranked_groups(board: Scoreboard) -> list[RankedGroup]:
    """Each group with at least two models that share a split, of those that give both scores."""
    present, datasets = board.models("standard"), board.datasets("standard")
    groups = {title: tuple(m for m in present if m in names) for title, names in _GROUPS.items()}
    unranked = {key[1] for key, cell in board.cells.items() if any(map(cell.lacks, COMPARED))}
    everyone = tuple(model for model in board.main_models("standard") if model not in unranked)
    if everyone not in groups.values():
        groups = {"all models": everyone} | groups
    ranked = []
    for title, models in groups.items():
        if len(models) < 2:
            continue
        aligned = {m: board.aligned("standard", models, datasets, m) for m in COMPARED}
        scores, left_out = aligned[COMPARED[0]]
        if len(scores):
            rankings = {metric: rank_models(scores) for metric, (scores, _) in aligned.items()}
            same = models == tuned(NEURAL_LINEAR) and board.has_every_split("standard", models)
            ranked.append(RankedGroup(title, models, rankings, len(scores), left_out, same))
    return ranked
