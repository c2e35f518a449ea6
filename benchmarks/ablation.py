"""What each part of the default model contributes: its scores with that part taken out.

    python benchmarks/ablation.py

Each part is taken out through `Settings`, and the model is fitted afresh without it.
Scores are added to ablation.csv as they come, and what is there already is not run again.
"""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from small_suite import OPEN, load_table, subsamples

from errband import ErrbandRegressor
from errband.bench.uci import SMALL, read_split
from errband.inference.default.settings import GapGrowth, Settings

SCORES = Path(__file__).with_suffix(".csv")
GROUPS = ("standard", "kin8nm", "protein", "gap", "20 and 50 rows")
GAPS = {"concrete": 8, "energy": 8, "yacht": 6}
PARTS = {
    "nothing": Settings(),
    "neighbours": Settings(without=("neighbours",)),
    "smooth networks": Settings(without=("smooth_networks",)),
    "stepped networks": Settings(without=("stepped_networks",)),
    "forest": Settings(without=("forest",)),
    "Gaussian process": Settings(without=("process",)),
    "line": Settings(without=("line",)),
    "logs of inputs": Settings(log_inputs=False),
    "the networks' last layers": Settings(last_layers=False),
    "skew transform": Settings(skew_transform=False),
    "noise that varies by row": Settings(varying_noise=False),
    "tilt of the noise": Settings(tilt=False),
    "noise modes": Settings(noise_modes=False),
    "width factor 1 (coverage)": Settings(trusted_rows=np.inf),
    "width factor 2 (few rows)": Settings(widen_for_few_rows=False),
    "width factor 3 (averaging)": Settings(narrow_for_average=False),
    "shift to an unbiased mean": Settings(unbiased=False),
    "novelty": Settings(novelty=0),
    "spread": Settings(spread=0),
    "gap term": Settings(
        smooth_bridge=0, rough_bridge=0, gap_spread=0, gap_model=0, gap_growth=GapGrowth(0, 0, 0)
    ),
}


def cases():
    """Yield the group, the table, the split, and the training and test rows."""
    splits = [("standard", name, split) for name in SMALL for split in range(3)]
    splits += [("gap", name, split) for name, count in GAPS.items() for split in range(count)]
    for kind, name, split in [*splits, ("standard", "kin8nm", 0), ("standard", "protein", 0)]:
        yield name if name in GROUPS else kind, name, split, read_split(name, kind, split)
    for name in OPEN:
        x, y = load_table(name)
        for size, repeat, train, test in subsamples(name):
            if size <= 50 and repeat < 2:
                rows = (x.iloc[train], y[train], x.iloc[test[:200]], y[test[:200]])
                yield GROUPS[-1], name, size + repeat, rows


def score(x, y, x_test, y_test, seed):
    """Yield each part, with the log likelihood and the coverage without it."""
    for part, settings in PARTS.items():
        ablated = type("Ablated", (ErrbandRegressor,), {"_efforts": {"normal": settings}})
        dist = ablated(random_state=seed).fit(x, y).predict_dist(x_test)
        yield part, dist.logpdf(y_test).mean(), dist.covers(y_test).mean()


def run():
    revision, old = ErrbandRegressor.revision, pd.read_csv(SCORES) if SCORES.exists() else None
    lines = [] if old is None else old[old.revision == revision].to_numpy().tolist()
    columns = ["revision", "group", "table", "split", "without", "log_likelihood", "coverage"]
    for *case, rows in cases():
        if not any(line[1:4] == case for line in lines):
            lines += [[revision, *case, *scores] for scores in score(*rows, seed=case[-1])]
            pd.DataFrame(lines, columns=columns).to_csv(SCORES, index=False, float_format="%.3f")


def table():
    """The lines of the manual's table: the change in log likelihood, and then the coverage."""
    scores = pd.read_csv(SCORES).drop(columns="split")
    means = (
        scores.groupby(["without", "group", "table"]).mean().groupby(["without", "group"]).mean()
    )
    change = (means.log_likelihood - means.log_likelihood["nothing"]).round(3) + 0.0
    lines = [f"| without | {' | '.join(GROUPS)} |", "|---" + "|--:" * len(GROUPS) + "|"]
    for part in PARTS:
        cells = [f"{change[part, g]:+.3f} ({means.coverage[part, g]:.0%})" for g in GROUPS]
        lines.append(f"| {part} | {' | '.join(cells).replace('-', '−').replace('+0.000', '0')} |")
    return lines


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run()
    print(*table(), sep="\n")
