"""One round of errband, with the default model, for suggest_campaigns.py."""

import time

import numpy as np
import pandas as pd
from campaign_problems import Box, Pool
from threadpoolctl import threadpool_limits

import errband

threadpool_limits(1)


def next_runs(task: Pool | Box, runs: np.ndarray, y: np.ndarray, seed: int):
    """Return the next batch, and the CPU seconds that the fit took."""
    results, start = pd.DataFrame(y).add_prefix("y"), time.process_time()
    if isinstance(task, Box):
        x, bounds = pd.DataFrame(runs).add_prefix("x"), None
        space = {"vary": dict.fromkeys(x, (0, 1))}
    else:
        x, bounds, space = (
            task.x.iloc[runs].reset_index(drop=True),
            task.bounds,
            {"candidates": task.x},
        )
    model = errband.ErrbandRegressor(bounds=bounds, n_jobs=1, random_state=seed)
    model.fit(x.join(results), list(results))
    fitting = time.process_time() - start
    goals = ["maximize" if sign > 0 else "minimize" for sign in task.signs]
    chosen = errband.suggest(
        model,
        n=task.plan.batch,
        goal=dict(zip(results, goals, strict=False)),
        require=[f"{name}>=0" for name in results.columns[len(goals) :]],
        random_state=seed,
        **space,
    )
    picks = chosen.rows.to_pandas().to_numpy() if isinstance(task, Box) else chosen.positions
    return picks, fitting
