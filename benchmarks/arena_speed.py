"""The time that each effort takes on the arena's tables, over an earlier commit's in the same run.

    python benchmarks/arena_speed.py [--against COMMIT] [--efforts quick normal thorough]

Each fit uses every core, in a process that has already loaded the compiled kernels.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from small_suite import TABLES

ROOT = Path(__file__).parents[1]
RELEASE = "0b4a319"
NAMES = ("airfoil", "concrete", "fish", "insurance", "wine", "houses", "protein", "diamonds")


def measure(options):
    """Print each table's seconds, RMSE, CRPS, rows predicted a second and file size, as JSON."""
    from errband import ErrbandRegressor

    warnings.simplefilter("ignore")
    warm = np.random.default_rng(0).normal(size=(120, 3))
    ErrbandRegressor().fit(warm, warm[:, 0] ** 2).predict(warm)
    found = {}
    for name in NAMES:
        x = pd.read_csv(TABLES.parent / "arena" / f"{name}.csv.gz")
        test, y = x.pop("test").astype(bool), x.pop("target").astype(float)
        start = time.perf_counter()
        model = ErrbandRegressor(random_state=0, **options).fit(x[~test], y[~test])
        fitted = time.perf_counter()
        dist = model.predict_dist(x[test])
        mean, _ = dist.mean(), dist.interval(0.9)
        rate = test.sum() / (time.perf_counter() - fitted)
        with tempfile.TemporaryDirectory() as folder:
            model.save(path := Path(folder, "model"))
            size = path.stat().st_size / 1e6
        errors = (np.sqrt(np.mean((mean - y[test]) ** 2)), dist.crps(y[test].to_numpy()).mean())
        found[name] = [fitted - start, *errors, rate, size]
    print(json.dumps(found))


def run(source, **options):
    command = [sys.executable, __file__, "--measure", json.dumps(options)]
    output = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(source)})
    return pd.DataFrame(json.loads(output), ["seconds", "rmse", "crps", "rows a second", "MB"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default=RELEASE)
    parser.add_argument("--efforts", nargs="+", default=["quick", "normal", "thorough"])
    parser.add_argument("--measure", type=json.loads, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure is not None:
        sys.exit(measure(arguments.measure))
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", arguments.against, "src"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        before = run(Path(folder, "src"))
    print(arguments.against, before.round(3).to_string(), sep="\n", flush=True)
    for effort in arguments.efforts:
        now = run(ROOT / "src", effort=effort)
        ratios = (now / before).iloc[:3].rename(lambda name: f"{name}, ratio")
        times = now.loc["seconds"].sum() / before.loc["seconds"].sum()
        print(f"\n{effort}: {times:.2f} times as long over the eight tables")
        print(pd.concat([now, ratios]).round(3).to_string(), flush=True)
