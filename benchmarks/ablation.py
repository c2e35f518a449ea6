"""What each part of the default model contributes: its scores with that part taken out.

    python benchmarks/ablation.py

The experts are trained once for each case, and again only where a part changes their training.
Scores are added to ablation.csv as they come, and what is there already is not run again.
"""

import warnings
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from small_suite import OPEN, load_table, subsamples

from errband import ErrbandRegressor
from errband.bench.uci import SMALL, read_split
from errband.inference.default import blend, calibration, experts, gaps, model, networks, target
from errband.inference.default.calibration import Calibration
from errband.inference.default.expert import Opinion
from errband.inference.default.modes import Modes

SCORES = Path(__file__).with_suffix(".csv")
GROUPS = ("standard", "kin8nm", "protein", "gap", "20 and 50 rows")
GAPS = {"concrete": 8, "energy": 8, "yacht": 6}
candidate_warps, calibrate = target.candidate_warps, Calibration.fit


def without_expert(position):
    prior = blend._PRIOR.copy()
    prior[0, position - blend.EXPERTS] = -100
    return blend, "_PRIOR", prior


def plain_opinion(member, inputs):
    _, location, log_scale = networks._outputs(member.network, inputs)
    return Opinion(location, np.zeros(len(inputs)), log_scale)


# What to replace, and by what.
PARTS = {
    "nothing": (blend, "NOVELTY", blend.NOVELTY),
    "smooth networks": without_expert(0),
    "stepped networks": without_expert(1),
    "forest": without_expert(2),
    "Gaussian process": without_expert(3),
    "the networks' last layers": (networks.NetworkMember, "opinion", plain_opinion),
    "skew transform": (target, "candidate_warps", lambda y: candidate_warps(y)[:1]),
    "noise that varies by row": (blend.Blend, "log_scale", lambda _, o: 0 * o.log_noise[0]),
    "noise modes": (Modes, "fit", lambda *_: None),
    "width factor 1 (coverage)": (calibration, "_TRUSTED_ROWS", np.inf),
    "width factor 2 (few rows)": (Calibration, "fit", lambda *a, independent: calibrate(*a, 10**9)),
    "width factor 3 (averaging)": (Calibration, "for_average", lambda self, *_: self),
    "novelty": (blend, "NOVELTY", 0),
    "spread": (model, "SPREAD", 0),
    "gap term": (gaps.Gaps, "variance", lambda *_: 0),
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


def remembered(function, key):
    results = {}

    def call(task, *arguments):
        name = (task.y.tobytes(), repr(key(*arguments)))
        if name not in results:
            results[name] = function(task, *arguments)
        return results[name]

    return call


def score(x, y, x_test, y_test, seed):
    """Yield each part, with the log likelihood and the coverage without it."""
    keys = {
        "train": lambda ramps, activation, fold, advance: (activation, fold),
        "choose_members": lambda ramps, histories: histories[0][0].activation,
        "fit_process": lambda sources, folds: folds,
        "fit_forest": lambda fold: fold,
    }
    with ExitStack() as stack:
        for name, key in keys.items():
            stack.enter_context(patch.object(experts, name, remembered(vars(experts)[name], key)))
        for part, replacement in PARTS.items():
            with patch.object(*replacement):
                dist = ErrbandRegressor(n_jobs=1, random_state=seed).fit(x, y).predict_dist(x_test)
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
