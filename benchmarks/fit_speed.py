"""A whole fit of the default model against NGBoost's default fit, on standard split 0.

python benchmarks/fit_speed.py [TABLE ...]
"""

import sys
import time
import warnings

import numpy as np
from ngboost import NGBRegressor

from errband import ErrbandRegressor
from errband.bench.uci import NINE, read_split


def seconds(model, x, y):
    start, cpu = time.perf_counter(), time.process_time()
    model.fit(x, y)
    return time.perf_counter() - start, time.process_time() - cpu


warnings.simplefilter("ignore")
ErrbandRegressor().fit(np.eye(20), np.arange(20))  # loads the compiled kernels
for name in sys.argv[1:] or NINE:
    x, y, _, _ = read_split(name, "standard", 0)
    ours, theirs = (seconds(m, x, y) for m in (ErrbandRegressor(), NGBRegressor(verbose=False)))
    print(
        f"{name}: errband {ours[0]:.1f} s ({ours[1]:.1f} s of CPU), NGBoost {theirs[0]:.1f} s "
        f"({theirs[1]:.1f} s of CPU): {theirs[0] / ours[0]:.1f} times as fast",
        flush=True,
    )
