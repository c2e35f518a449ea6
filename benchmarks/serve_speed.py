"""One row with its interval, beside an earlier commit and beside LightGBM with MAPIE.

    python benchmarks/serve_speed.py [--against COMMIT] [--models FOLDER]

Each contender has a process of its own. They take turns at the same 100 new rows, one call a row,
and the median call counts. The earlier commit took no dict, so it is given whichever is quicker of
an array and a data frame made beforehand. LightGBM is given numbers that are already encoded, and
has MAPIE's quickest method: split conformal, with one width for all rows.

Then a fresh process loads each model and predicts a row. `--models` keeps the fits for another run.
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
from arena_speed import RELEASE, ROOT
from small_suite import TABLES

CASES = {
    "numeric": [("concrete", 40), ("concrete", 200), ("concrete", 900), ("protein", 10_000)],
    "mixed": [("insurance", 200), ("insurance", 1200), ("diamonds", 10_000)],
}
TURNS, NEW_ROWS = 7, 100
FIRST_PREDICTION = """
import json, sys, time
start = time.perf_counter()
import sklearn
imported = time.perf_counter()
import errband
dist = errband.load(sys.argv[1]).predict_dist(json.loads(sys.argv[2]))
dist.mean(), dist.interval(0.9)
print(imported - start, time.perf_counter() - imported)
"""


def split(name, count):
    x = pd.read_csv(TABLES.parent / "arena" / f"{name}.csv.gz").drop(columns="test")
    x = x.sample(frac=1, random_state=0).reset_index(drop=True)
    y = x.pop("target")
    return x[:count], y[:count], x[-NEW_ROWS:]


def errband_server(x, y, new, path):
    """Return a function that serves one row, and the new rows in each form that it takes."""
    import errband

    if not path.exists():
        errband.ErrbandRegressor(random_state=0).fit(x, y).save(path)
    model = errband.load(path)

    def serve(row):
        dist = model.predict_dist(row)
        return dist.mean(), dist.interval(0.9)

    frames = [new.iloc[[row]] for row in range(len(new))]
    arrays = [frame.to_numpy() for frame in frames]
    return serve, {"array": arrays, "frame": frames, "dict": new.to_dict("records")}


def mapie_server(x, y, new, path):
    from lightgbm import LGBMRegressor
    from mapie.regression import SplitConformalRegressor
    from peers import encode

    (x, new), half = encode(x, new), len(y) // 2
    booster = LGBMRegressor(n_jobs=1, verbose=-1, min_child_samples=5).fit(x[:half], y[:half])
    model = SplitConformalRegressor(booster, confidence_level=0.9).conformalize(x[half:], y[half:])
    return model.predict_interval, {"array": list(new[:, None])}


def work(contender, folder):
    """Answer each line of standard input, which names a case and a form, with the calls' times."""
    warnings.simplefilter("ignore")
    make, servers = mapie_server if contender == "mapie" else errband_server, {}
    for name, count, form in map(json.loads, sys.stdin):
        if (name, count) not in servers:
            path = Path(folder, f"{contender}-{name}-{count}.errband")
            servers[name, count] = make(*split(name, count), path)
        (serve, forms), times = servers[name, count], []
        for row in forms[form]:
            start = time.perf_counter()
            serve(row)
            times.append(time.perf_counter() - start)
        print(json.dumps(times), flush=True)


def start_worker(contender, source, folder):
    command = [sys.executable, __file__, "--work", contender, "--models", folder]
    environment = os.environ | {"PYTHONPATH": str(source)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen(command, env=environment, text=True, **pipes)


def milliseconds(workers, name, count):
    """Return the median call of each contender and form."""
    entries = [("now", "dict"), ("before", "array"), ("now", "array"), ("before", "frame")]
    times = {entry: [] for entry in [*entries, ("now", "frame"), ("mapie", "array")]}
    for _ in range(TURNS):
        for (contender, form), found in times.items():
            print(json.dumps([name, count, form]), file=workers[contender].stdin, flush=True)
            found += json.loads(workers[contender].stdout.readline())
    return {entry: 1e3 * np.median(found) for entry, found in times.items()}


def first_prediction(path, row):
    """Return the seconds to import scikit-learn, and from then to a row's interval."""
    command = [sys.executable, "-c", FIRST_PREDICTION, path, json.dumps(row)]
    output = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(ROOT / "src")})
    return map(float, output.split())


def compare(workers, folder, name, count):
    found = milliseconds(workers, name, count)
    ours = {form: found["now", form] for form in ("dict", "array", "frame")}
    before = min(found["before", "array"], found["before", "frame"])
    row = split(name, count)[2].to_dict("records")[0]
    importing, first = first_prediction(Path(folder, f"now-{name}-{count}.errband"), row)
    return ours | {
        "before": before,
        "ratio": max(ours["dict"], ours["array"]) / before,
        "MAPIE": found["mapie", "array"],
        "import, s": importing,
        "first, s": first,
    }


def main(against, folder, scratch):
    archive = subprocess.check_output(["git", "archive", against, "src"], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", scratch], input=archive, check=True)
    sources = {"now": ROOT / "src", "before": Path(scratch, "src"), "mapie": ""}
    workers = {name: start_worker(name, source, folder) for name, source in sources.items()}
    results = {
        (kind, *case): compare(workers, folder, *case) for kind in CASES for case in CASES[kind]
    }
    for worker in workers.values():
        worker.communicate()
    print(f"Milliseconds a row. The ratio is of the slower of dict and array to {against}.")
    print(pd.DataFrame(results).T.round(3).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default=RELEASE)
    parser.add_argument("--models")
    parser.add_argument("--work", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.work:
        sys.exit(work(arguments.work, arguments.models))
    with tempfile.TemporaryDirectory() as scratch:
        Path(folder := arguments.models or scratch).mkdir(exist_ok=True)
        main(arguments.against, folder, scratch)
