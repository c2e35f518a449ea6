"""The default model on wine's standard splits, without the test rows that repeat a training row."""

import warnings

import numpy as np

from errband import ErrbandRegressor
from errband.bench.uci import read_split
from errband.evaluation.metrics import score_predictions

warnings.simplefilter("ignore")
results = []
for split in range(20):
    x, y, x_test, y_test = read_split("wine", "standard", split)
    new = ~(x_test[:, None] == x).all(axis=2).any(axis=1)
    dist = ErrbandRegressor(random_state=split).fit(x, y).predict_dist(x_test[new])
    results.append({"share of the test rows": new.mean(), **score_predictions(dist, y_test[new])})
for name in results[0]:
    values = [result[name] for result in results]
    print(f"{name}: {np.mean(values):.3f} ± {np.std(values, ddof=1) / np.sqrt(len(values)):.3f}")
