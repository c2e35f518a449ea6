"""The rows that a neural linear model holds out to be tuned on."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from errband.core.arrays import Floats
from errband.core.errors import ErrbandError
from errband.core.progress import task
from errband.core.random import stream
from errband.inference.joint_density import joint_score
from errband.inference.recipes import Recipe, Settings, Task, stop_early
from errband.tuning.optimizer import BayesianOptimizer, Trial


@dataclass(frozen=True)
class Validation:
    """`kept` is the task of training on the other rows, and `x` and `y` are the held-out ones."""

    kept: Task
    x: Floats
    y: Floats
    jointly: bool = False

    @classmethod
    def cut(cls, whole: Task, share: float) -> Self:
        """Hold out a random share of the rows."""
        order = stream(whole.seed, "validation").permutation(len(whole.y))
        held, kept = np.split(order, [_count_held(len(order), share)])
        return cls(replace(whole, x=whole.x[kept], y=whole.y[kept]), whole.x[held], whole.y[held])

    @classmethod
    def cut_as_in_paper(cls, whole: Task, share: float) -> Self:
        """Hold out the last share of the rows, to be scored by their joint density."""
        end = -_count_held(len(whole.y), share)
        kept = replace(whole, x=whole.x[:end], y=whole.y[:end])
        return cls(kept, whole.x[end:], whole.y[end:], jointly=True)

    def search(self, recipe: Recipe, trials: int) -> list[Trial]:
        """Score settings by the mean log likelihood. A recipe with no ranges has its own grid."""
        if not recipe.ranges:
            with task("Tuning", 1) as advance:
                bests = stop_early(
                    replace(self.kept, advance=advance), self.x, self.y, self.jointly
                )
                return [Trial(*best) for best in bests]

        def score(settings: Settings) -> float:
            try:
                dist = recipe.train(self.kept, settings).predict(self.x)
                if self.jointly:
                    return joint_score(dist, self.y)
                return float(dist.logpdf(self.y).mean())
            except ErrbandError:  # finite weights can still overflow a prediction
                return math.nan

        start = recipe.untuned | recipe.start
        search = BayesianOptimizer(
            recipe.ranges, maximize=True, start=start, random_state=self.kept.seed
        )
        search.run(score, trials, description="Tuning")
        return search.history


def _count_held(rows: int, share: float) -> int:
    """At least one row, and at most all but two."""
    return min(max(round(share * rows), 1), rows - 2)
