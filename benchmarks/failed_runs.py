"""How many runs a campaign wastes where a third of the space fails.

    python benchmarks/failed_runs.py [--seeds 10] [--first-seed 0] [--problems cliff hole]

A campaign is a design of 12 and then 6 batches of 4, by the default model at quick effort. In one
arm the failures are marked, and in the other they are dropped from the table. Waste is counted in
the last 4 batches. Regret is the best true value that can succeed less the best one run, in
sds of the function. Campaigns are kept in `failed_runs.csv`: delete it to run them again.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from errband import ErrbandRegressor, ErrbandWarning, design, suggest

RESULTS = Path(__file__).with_suffix(".csv")
FIRST, BATCH, BATCHES, LATER, NOISE = 12, 4, 6, 4, 0.05
SOLVENTS = {"water": 0.0, "toluene": 0.3, "DMF": 0.5}


def box(names):
    return dict.fromkeys(names, (0, 1, 0.01))


def peak(runs, **centre):
    return -sum((runs[name] - at) ** 2 for name, at in centre.items())


def branin(runs):
    x, y = 15 * runs.a - 5, 15 * runs.b
    return -((y - 0.1292 * x**2 + 1.5915 * x - 6) ** 2 + 9.602 * np.cos(x))


# Each is a space, the function to maximise, and where runs fail.
PROBLEMS = {
    # The best run lies at the very edge of the failures.
    "cliff": (box("abc"), lambda r: r.a + peak(r, b=0.4, c=0.6), lambda r: r.a > 0.665),
    "slope": (
        box("abcd"),
        lambda r: peak(r, a=0.8, b=0.7, c=0.3, d=0.5),
        lambda r: r.a + r.b > 1.185,
    ),
    "hole": (box("ab"), lambda r: peak(r, a=0.6, b=0.55), lambda r: peak(r, a=0.5, b=0.5) > -0.108),
    # The best run lies away from them.
    "branin": (box("ab"), branin, lambda r: r.a < 0.335),
    "corner": (
        box("abcdef"),
        lambda r: peak(r, a=0.3, b=0.5, c=0.7, d=0.2, e=0.6, f=0.4),
        lambda r: (r.a > 0.425) & (r.b > 0.425),
    ),
    "solvent": (
        box("ab") | {"solvent": list(SOLVENTS)},
        lambda r: r.solvent.map(SOLVENTS) + 2 * peak(r, a=0.7, b=0.3),
        lambda r: r.solvent == "DMF",
    ),
}


def everywhere(vary):
    rng = np.random.default_rng(0)
    values = {k: v if isinstance(v, list) else np.arange(101) / 100 for k, v in vary.items()}
    return pd.DataFrame({name: rng.choice(each, 400_000) for name, each in values.items()})


def campaign(problem, seed, marked):
    vary, function, fails = PROBLEMS[problem]
    sample, rng = everywhere(vary), np.random.default_rng(seed)
    spread, top = function(sample).std(), function(sample)[~fails(sample)].max()

    def measured(table):
        runs = table.to_pandas()
        return runs.assign(y=function(runs) + rng.normal(0, NOISE * spread, len(runs)))

    log, chances = measured(design(FIRST, vary=vary, random_state=seed)), []
    for _ in range(BATCHES):
        model = ErrbandRegressor(effort="quick", n_jobs=1, random_state=seed)
        if marked:
            model.fit(log, "y", failed=fails(log))
        else:
            model.fit(log[~fails(log)], "y")
        chosen = suggest(model, n=BATCH, goal="maximize", vary=vary, random_state=seed)
        chances += list(np.ones(BATCH) if chosen.p_success is None else chosen.p_success)
        log = pd.concat([log, measured(chosen.rows)], ignore_index=True)
    later = LATER * BATCH
    return {
        "wasted": fails(log)[-later:].sum(),
        "expected": round(later - sum(chances[-later:]), 2),
        "regret": round((top - function(log)[~fails(log)].max()) / spread, 4),
    }


def table(results):
    yield "| problem | wasted | foreseen | wasted if dropped | regret | regret if dropped |"
    yield "|---|--:|--:|--:|--:|--:|"
    for problem, part in [*results.groupby("problem", sort=False), ("all", results)]:
        marked, dropped = part[part.marked], part[~part.marked]
        cells = [f"{v.mean():.1f}" for v in (marked.wasted, marked.expected, dropped.wasted)]
        cells += [f"{arm.regret.mean():.2f}" for arm in (marked, dropped)]
        yield f"| {problem} | {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--problems", nargs="+", default=list(PROBLEMS), choices=list(PROBLEMS))
    parser.add_argument("--results", type=Path, default=RESULTS)
    asked = parser.parse_args()
    warnings.simplefilter("ignore", ErrbandWarning)
    rows = pd.read_csv(asked.results).to_dict("records") if asked.results.exists() else []
    done = {(row["problem"], row["seed"], row["marked"]) for row in rows}
    for seed in range(asked.first_seed, asked.first_seed + asked.seeds):
        for key in ((name, seed, marked) for name in asked.problems for marked in (True, False)):
            if key not in done:
                rows.append(
                    dict(zip(("problem", "seed", "marked"), key, strict=True)) | campaign(*key)
                )
                pd.DataFrame(rows).to_csv(asked.results, index=False)
    print("\n".join(table(pd.DataFrame(rows))))


if __name__ == "__main__":
    main()
