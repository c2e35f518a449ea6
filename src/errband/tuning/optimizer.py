"""Bayesian optimisation: random trials first, then each where expected improvement is largest."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from errband.core.arrays import Floats
from errband.core.errors import ErrbandError
from errband.core.options import check_count, check_flag
from errband.core.progress import task
from errband.core.random import RandomState, resolve_seed, stream
from errband.tuning.space import Range, Space
from errband.tuning.surrogate import Surrogate, normalise_scores

_MOST_TRIALS = 10**9


@dataclass(frozen=True)
class Trial:
    """One evaluation. The score is NaN if it diverged."""

    params: dict[str, float]
    score: float


class BayesianOptimizer:
    """Search for the best parameters of a costly function, with a Gaussian process as the guide.

    Parameters
    ----------
    ranges : dict
        For each name `(low, high)`, `(low, high, "log")` or `(low, high, "integer")`. Both ends
        are included.
    maximize : bool
        Whether a higher score is better.
    random_trials : int
        How many trials are drawn at random before the guided ones.
    start : dict, optional
        Parameters to try first, in place of the first random trial.
    random_state : int, optional
        The same seed and the same scores give the same trials.

    Examples
    --------
    >>> from errband import BayesianOptimizer
    >>> search = BayesianOptimizer({"x": (-2, 2)}, maximize=False, random_state=0)
    >>> best = search.run(lambda params: (params["x"] - 1) ** 2, trials=20)
    >>> round(best.params["x"], 1)
    1.0
    """

    def __init__(
        self,
        ranges: Mapping[str, Range],
        *,
        maximize: bool,
        random_trials: int = 10,
        start: Mapping[str, float] | None = None,
        random_state: RandomState = None,
    ) -> None:
        check_flag("maximize", maximize)
        check_count("random_trials", random_trials, _MOST_TRIALS)
        self._space = Space(ranges)
        if start is not None:
            self._space.to_point(start)  # refuses a start that lies outside the ranges
        self._start = None if start is None else dict(start)
        self._sign = 1.0 if maximize else -1.0
        self._random_trials = random_trials
        self._seed = resolve_seed(random_state)
        self._surrogate = Surrogate(len(ranges))
        self._trials: list[Trial] = []
        self._points: list[Floats] = []
        self._pending: list[Floats] = []

    @property
    def history(self) -> list[Trial]:
        """Every trial told so far.

        Returns
        -------
        list of Trial
            Each one's `params` and `score`, in order.

        Examples
        --------
        >>> from errband import BayesianOptimizer
        >>> search = BayesianOptimizer({"x": (-2, 2)}, maximize=False, random_state=0)
        >>> search.tell({"x": 0.0}, 1.0)
        >>> search.tell({"x": 0.5}, 0.25)
        >>> [trial.score for trial in search.history]
        [1.0, 0.25]
        """
        return [Trial(dict(trial.params), trial.score) for trial in self._trials]

    @property
    def best(self) -> Trial:
        """The trial with the best score, and the earliest of those that tie.

        Returns
        -------
        Trial
            Its `params` and `score`. It is an error if all have diverged.

        Examples
        --------
        >>> from errband import BayesianOptimizer
        >>> search = BayesianOptimizer({"x": (-2, 2)}, maximize=False, random_state=0)
        >>> search.tell({"x": 0.0}, 1.0)
        >>> search.tell({"x": 0.5}, 0.25)
        >>> search.best.params
        {'x': 0.5}
        """
        finished = [trial for trial in self.history if not math.isnan(trial.score)]
        if finished:
            return max(finished, key=lambda trial: self._sign * trial.score)
        if self._trials:
            raise ErrbandError(
                f"All {len(self._trials)} trials diverged. Check the objective and its ranges."
            )
        raise ErrbandError("There is no best trial yet. Call run, or ask and tell.")

    def ask(self) -> dict[str, float]:
        """Choose the parameters to try next. Asking again before telling gives different ones.

        Returns
        -------
        dict
            A value for each parameter.

        Examples
        --------
        >>> from errband import BayesianOptimizer
        >>> search = BayesianOptimizer({"x": (-2, 2)}, maximize=False, random_state=0)
        >>> -2 <= search.ask()["x"] <= 2
        True
        """
        seen = [*self._points, *self._pending]
        if self._start is not None and not any(
            np.array_equal(self._space.to_point(self._start), point) for point in seen
        ):
            params = dict(self._start)
        else:
            params = self._space.to_params(self._choose(seen))
        self._pending.append(self._space.to_point(params))
        return params

    def tell(self, params: Mapping[str, float], score: float | None) -> None:
        """Record a result, asked for or not.

        Parameters
        ----------
        params : dict
            A value for each parameter.
        score : float or None
            Its result. None, NaN or an infinity marks a diverged trial.

        Returns
        -------
        None
            Nothing.

        Examples
        --------
        >>> from errband import BayesianOptimizer
        >>> search = BayesianOptimizer({"x": (-2, 2)}, maximize=False, random_state=0)
        >>> search.tell(search.ask(), 0.7)
        >>> search.best.score
        0.7
        """
        point = self._space.to_point(params)
        try:
            value = math.nan if score is None else float(score)
        except (TypeError, ValueError):
            raise ErrbandError(f"A score must be one number, not {score!r}.") from None
        self._withdraw(point)
        self._points.append(point)
        self._trials.append(Trial(dict(params), value if math.isfinite(value) else math.nan))

    def run(
        self,
        objective: Callable[[dict[str, float]], float | None],
        trials: int = 60,
        *,
        description: str = "Searching",
        callback: Callable[[Trial], object] | None = None,
    ) -> Trial:
        """Evaluate an objective for more trials.

        An `ArithmeticError` or `LinAlgError` from it marks a diverged trial. Any other error passes
        through, and the search can be continued afterwards.

        Parameters
        ----------
        objective : callable
            Takes a dict of parameters, and returns their score.
        trials : int, default 60
            How many more to run.
        description : str
            The label of a command's progress bar.
        callback : callable, optional
            Is given each trial as it ends, so `print` shows progress.

        Returns
        -------
        Trial
            The best of all trials so far.

        Examples
        --------
        >>> from errband import BayesianOptimizer
        >>> search = BayesianOptimizer({"x": (-2, 2)}, maximize=False, random_state=0)
        >>> search.run(lambda params: abs(params["x"]), trials=15).score < 0.2
        True
        """
        check_count("trials", trials, _MOST_TRIALS)
        with task(description, trials) as advance:
            for _ in range(trials):
                params = self.ask()
                try:
                    score = objective(dict(params))
                except (ArithmeticError, np.linalg.LinAlgError):
                    score = None
                except BaseException:
                    self._withdraw(self._space.to_point(params))
                    raise
                self.tell(params, score)
                advance(1)
                if callback is not None:
                    callback(self.history[-1])
        return self.best

    def _choose(self, seen: list[Floats]) -> Floats:
        rng = stream(self._seed, "trial", len(seen))
        scores = self._sign * np.array([trial.score for trial in self._trials])
        if len(seen) < self._random_trials or np.isfinite(scores).sum() < 2:
            draws = self._space.snap(rng.random((100, len(self._space.names))))
            taken = {point.tobytes() for point in seen}
            return next((draw for draw in draws if draw.tobytes() not in taken), draws[0])
        # A trial under way is assumed to score the average, which sends the next one elsewhere.
        y = np.append(normalise_scores(scores), np.zeros(len(self._pending)))
        return self._surrogate.propose(np.array(seen), y, self._space.snap, rng)

    def _withdraw(self, point: Floats) -> None:
        for position, pending in enumerate(self._pending):
            if np.array_equal(pending, point):
                del self._pending[position]
                return
