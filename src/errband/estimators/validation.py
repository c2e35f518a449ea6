"""The rows that a neural linear model holds out: tuning on them, and testing its intervals."""

import math
from dataclasses import dataclass, replace
from typing import Self

from scipy.special import bdtr

from errband.core.arrays import Floats
from errband.core.errors import ErrbandError
from errband.core.options import spelled
from errband.core.progress import notice, task
from errband.core.random import stream
from errband.inference.recipes import Recipe, Settings, Task, Trained, stop_early
from errband.tuning.optimizer import BayesianOptimizer, Trial

_LEVEL = 0.9
# Intervals are too narrow if ones that held this share would do as badly with at most this chance.
_TOLERABLE, _SURPRISING = 0.85, 0.05


@dataclass(frozen=True)
class Validation:
    """`kept` is the task of training on the other rows, and `x` and `y` are the held-out ones."""

    kept: Task
    x: Floats
    y: Floats

    @classmethod
    def cut(cls, whole: Task, share: float) -> Self:
        """Hold out a random share of the rows: at least one, and at most all but two."""
        rows = len(whole.y)
        count = min(max(round(share * rows), 1), rows - 2)
        order = stream(whole.seed, "validation").permutation(rows)
        held, kept = order[:count], order[count:]
        return cls(replace(whole, x=whole.x[kept], y=whole.y[kept]), whole.x[held], whole.y[held])

    def search(self, recipe: Recipe, trials: int) -> list[Trial]:
        """Score settings by the mean log likelihood. A recipe with no ranges has its own grid."""
        if not recipe.ranges:
            with task("Tuning", 1) as advance:
                bests = stop_early(replace(self.kept, advance=advance), self.x, self.y)
                return [Trial(*best) for best in bests]

        def score(settings: Settings) -> float:
            try:
                model = recipe.train(self.kept, settings)
                return float(model.predict(self.x).logpdf(self.y).mean())
            except ErrbandError:  # finite weights can still overflow a prediction
                return math.nan

        start = recipe.untuned | recipe.start
        search = BayesianOptimizer(
            recipe.ranges, maximize=True, start=start, random_state=self.kept.seed
        )
        search.run(score, trials, description="Tuning")
        return search.history

    def warn_if_narrow(self, finished: Trained, unsliced: Trained) -> None:
        """Test the winner, trained on `kept`, after and before any slice sampling.

        The search scores models before it. Sampling then fits the noise to the training residuals,
        and so can undo the very widening that the search chose.
        """
        inside = self._count_inside(finished)
        if not self._too_few(inside):
            return
        advice = "Use the default model."
        if not self._too_few(without := self._count_inside(unsliced)):
            off = spelled("slice=false in the model's name", "slice_sampling=False")
            advice = (
                f"Without slice sampling {without:,} did, so turn it off ({off}), or use the "
                "default model."
            )
        notice(
            f"The intervals are too narrow: only {inside:,} of the {len(self.y):,} rows held out "
            f"for tuning fell inside their {_LEVEL:.0%} intervals. {advice}"
        )

    def _count_inside(self, model: Trained) -> int:
        return int(model.predict(self.x).covers(self.y, _LEVEL).sum())

    def _too_few(self, inside: int) -> bool:
        return bool(bdtr(inside, len(self.y), _TOLERABLE) < _SURPRISING)
