"""What saving the default model without its rows costs in error, on the open small tables.

python benchmarks/no_data_cost.py
"""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from small_suite import OPEN, load_table, subsamples

import errband


def compare(x, y, train, test, seed, path):
    """Return the ratios of RMSE and of CRPS, without the rows over with, and both coverages."""
    whole = errband.ErrbandRegressor(random_state=seed).fit(x.iloc[train], y[train])
    whole.save(path, include_data=False)
    dists = [model.predict_dist(x.iloc[test]) for model in (errband.load(path), whole)]
    rmse = [np.sqrt(np.mean((dist.mean() - y[test]) ** 2)) for dist in dists]
    crps = [dist.crps(y[test]).mean() for dist in dists]
    return rmse[0] / rmse[1], crps[0] / crps[1], *(dist.covers(y[test]).mean() for dist in dists)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        lines = [
            (size, name, *compare(*load_table(name), train, test, repeat, Path(folder, "model")))
            for name in OPEN
            for size, repeat, train, test in subsamples(name)
        ]
    names = ["rows", "table", "RMSE ratio", "CRPS ratio", "coverage without", "coverage with"]
    means = pd.DataFrame(lines, columns=names).groupby(names[:2]).mean()
    print(means.groupby("rows").agg(["mean", "min", "max"]).round(3).T)
