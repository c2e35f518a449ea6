"""The effect of tuning and of slice sampling: each model against itself without, split by split."""

from dataclasses import dataclass

import numpy as np

from errband.bench.models import Model
from errband.bench.published import SLICE_VERDICTS, TUNING_VERDICTS, better_sign
from errband.bench.report.scoreboard import (
    COMPARED,
    HELD_OUT,
    METRIC_NAMES,
    Scoreboard,
    format_p_value,
)
from errband.evaluation.statistics import Estimate, mean_and_error, paired_verdict
from errband.report.tabular import Row, Tabular

_WORDS = {"I": "improves", "W": "worsens", "N": "not significant"}
_COLUMNS = [(protocol, metric) for protocol in HELD_OUT for metric in COMPARED]


@dataclass(frozen=True)
class Effect:
    """`pairs` gives each row's label, its model with the step, and its model without."""

    name: str
    pairs: dict[str, tuple[str, str]]
    published: dict[str, str]
    source: str

    def table(self, board: Scoreboard) -> Tabular:
        """Wilcoxon's verdicts, with the paper's under those that rest on the same splits."""
        rows = []
        for label, pair in self.pairs.items():
            rows.append(Row((label, *(_verdict(board, pair, *column) for column in _COLUMNS))))
            words = [
                _WORDS[letter] if board.has_every_split(protocol, pair) else ""
                for letter, (protocol, _) in zip(
                    self.published.get(label, ""), _COLUMNS, strict=False
                )
            ]
            if any(words):
                rows.append(Row(("  published", *words), quoted=True))
        note = (
            "Wilcoxon's signed-rank test at the 5% level, over the splits of all data sets that "
            "both versions have run (their number is in brackets). A failed job counts as a loss."
        )
        if any(row.quoted for row in rows):
            note += f" Published: {self.source}."
        header = ("model", *(f"{protocol}: {METRIC_NAMES[m]}" for protocol, m in _COLUMNS))
        return Tabular(f"The effect of {self.name}", header, tuple(rows), note)

    def differences(
        self, board: Scoreboard, protocol: str, dataset: str, metric: str
    ) -> dict[str, Estimate]:
        """For each label, the mean score with the step less that without, where both finished."""
        sign, found = better_sign(metric), {}
        for label, pair in self.pairs.items():
            scores, _ = board.aligned(protocol, pair, [dataset], metric)
            scores = scores[np.isfinite(scores).all(axis=1)]
            if len(scores):
                found[label] = mean_and_error(sign * (scores[:, 0] - scores[:, 1]))
        return found


def effects(board: Scoreboard) -> list[Effect]:
    """The effects for which some model was run both ways."""
    present = board.models(*HELD_OUT)

    def pairs(option: str, names: list[str]) -> list[tuple[str, str]]:
        both = [(name, Model.parse(name).with_options(**{option: "false"}).name) for name in names]
        return [(name, without) for name, without in both if without != name and without in present]

    whole = [m for m in present if not any(board.is_ablation(p, m) for p in HELD_OUT)]
    tuning = {untuned: (tuned, untuned) for tuned, untuned in pairs("tune", whole)}
    slicing = {sliced: (sliced, unsliced) for sliced, unsliced in pairs("slice", present)}
    found = [
        Effect("tuning", tuning, TUNING_VERDICTS, "Ober & Rasmussen 2019, table 8"),
        Effect("slice sampling", slicing, SLICE_VERDICTS, "Ober & Rasmussen 2019, table 17"),
    ]
    return [effect for effect in found if effect.pairs]


def _verdict(board: Scoreboard, pair: tuple[str, str], protocol: str, metric: str) -> str:
    scores, left_out = board.aligned(protocol, pair, board.datasets(protocol), metric)
    if not len(scores):
        return ""
    verdict = paired_verdict(scores[:, 0], scores[:, 1])
    count = f"{len(scores)}/{len(scores) + left_out}" if left_out else f"{len(scores)}"
    return f"{verdict.effect}, {format_p_value(verdict.p_value)} ({count})"
