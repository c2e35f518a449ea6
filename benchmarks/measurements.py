"""How well the default model uses weights, known errors and detection limits, on made-up tables.

    python benchmarks/measurements.py noisy censored --only smooth
    python benchmarks/measurements.py --effort quick --seeds 5

`noisy` and `censored` compare it with ignoring what is known. `limits`, `sds` and `weights` try
harder cases. "held" is how often the 90% intervals hold the truth. Each figure is a mean over the
seeds, of which a table of 5,000 rows gets two.
"""

import argparse
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.base import clone

from errband import ErrbandRegressor

TEST_ROWS, ROWS = 1000, 300
LEVELS = (np.arange(50)[:, None] + 0.5) / 50


def smooth(x):
    return np.sin(2 * x[:, 0]) + 0.7 * x[:, 1] + 0.5 * x[:, 0] * x[:, 2]


def linear(x):
    return 0.8 * x[:, 0] - 0.5 * x[:, 1] + 0.3 * x[:, 2]


def stepped(x):
    return 1.2 * (x[:, 0] > 0.3) + np.abs(x[:, 1]) - 0.8 * (x[:, 2] > -0.5)


def draw(rng, rows, function):
    """Return training inputs and their function's values, then the same for test rows."""
    x = rng.uniform(-1.7, 1.7, (rows + TEST_ROWS, 4))
    return x[:rows], function(x[:rows]), x[rows:], function(x[rows:])


def fit(model, x, y, **given):
    return clone(model).fit(x, y, **given)


def rmse(model, x, truth):
    return np.sqrt(np.mean((model.predict(x) - truth) ** 2))


def held(dist, y, rows=slice(None)):
    lower, upper = dist.interval(0.9)
    return np.mean(((lower <= y) & (y <= upper))[rows])


def crps(dist, truth, scale):
    """Return the CRPS of scale(y), as twice the mean pinball loss of its quantiles."""
    miss = scale(truth) - scale(dist.ppf(LEVELS))
    return 2 * np.mean(miss * (LEVELS - (miss < 0)))


def log(y):
    """A quantile of zero or less counts as 0.001, about the least that is ever drawn."""
    return np.log(np.maximum(y, 1e-3))


def noisy(unfitted, function=smooth, rows=ROWS, state=lambda sd: sd, along=False, compare=True):
    """Half the rows have an sd of 0.1 and half of 1. `state` gives what the model is told."""
    rng = np.random.default_rng(unfitted.random_state)
    x, f, new, truth = draw(rng, rows, function)
    sd, new_sd = (
        np.where((a[:, 1] if along else rng.normal(size=len(a))) > 0, 1, 0.1) for a in (x, new)
    )
    y, later = f + sd * rng.normal(size=rows), truth + new_sd * rng.normal(size=TEST_ROWS)
    model = fit(unfitted, x, y, y_sd=state(sd))
    given = model.predict_dist(new, y_sd=state(new_sd))
    found = {
        "error": rmse(model, new, truth),
        "held: fine": held(given, later, new_sd < 1),
        "rough": held(given, later, new_sd == 1),
        "typical": held(model.predict_dist(new), later),
        "function": held(model.predict_dist(new, y_sd=0), truth),
    }
    return found | ({"error unmarked": rmse(fit(unfitted, x, y), new, truth)} if compare else {})


def stated(unfitted, sd_of, own=0.0, rows=ROWS, scale=lambda t: t):
    """The target is scale(function + `own` noise), measured with an sd of `sd_of` its value."""
    rng = np.random.default_rng(unfitted.random_state)
    x, f, new, truth = draw(rng, rows, smooth)
    exact, truth = (scale(each + own * rng.normal(size=len(each))) for each in (f, truth))
    y, later = (each + sd_of(each) * rng.normal(size=len(each)) for each in (exact, truth))
    model = fit(unfitted, x, y, y_sd=sd_of(y))
    return {
        "error": rmse(model, new, truth),
        "held: given": held(model.predict_dist(new, y_sd=sd_of(later)), later),
        "typical": held(model.predict_dist(new), later),
        "function": held(model.predict_dist(new, y_sd=0), truth),
    }


def censored(
    unfitted,
    function=smooth,
    rows=ROWS,
    below=0.4,
    above=0.0,
    vary=0.0,
    normal=False,
    compare=False,
):
    """Censor these shares of a log-normal or a Normal target, at limits that may `vary` by row."""
    rng = np.random.default_rng(unfitted.random_state)
    x, f, new, truth = draw(rng, rows, function)
    shape, scale = (lambda t: 3 + t, np.asarray) if normal else (np.exp, log)
    t, truth = (each + 0.5 * rng.normal(size=len(each)) for each in (f, truth))
    low, high = np.quantile(truth, [below, 1 - above]) + np.where([below, above], 0, [-99, 99])
    moved = vary * rng.choice([-1, 0, 1], rows)
    side = 1.0 * (t > high + moved) - (t < low + moved)
    y, beyond = shape(np.clip(t, low + moved, high + moved)), (truth < low) | (truth > high)
    dist, truth = fit(unfitted, x, y, censoring=side).predict_dist(new), shape(truth)
    deep = np.argsort(function(new) * (1 if below else -1))[: TEST_ROWS // 5]
    found = {"held": held(dist, truth), "beyond": held(dist, truth, beyond)}
    found |= {"deepest fifth": held(dist, truth, deep), "CRPS": crps(dist, truth, scale)}
    for name, values in {"limit": y, "blank": np.where(side, np.nan, y)}.items() if compare else ():
        found[f"CRPS {name}"] = crps(fit(unfitted, x, values).predict_dist(new), truth, scale)
    return found


def weighted(unfitted, weigh, spoilt=0.0):
    """The lighter half of the rows is off by `spoilt`. New rows are sound."""
    rng = np.random.default_rng(unfitted.random_state)
    x, f, new, truth = draw(rng, ROWS, smooth)
    weights, new_weights = weigh(x, rng), weigh(new, rng)
    y = f + 0.3 * rng.normal(size=ROWS) + spoilt * (weights < weights.max())
    later, model = (
        truth + 0.3 * rng.normal(size=TEST_ROWS),
        fit(unfitted, x, y, sample_weight=weights),
    )
    dist, heavy = model.predict_dist(new), new_weights > np.quantile(new_weights, 0.3)
    return {
        "error": rmse(model, new, truth),
        "held: heavy": held(dist, later, heavy),
        "light": held(dist, later, ~heavy),
        "noise sd": np.median(dist.noise_std()),
    }


def hard(**options):
    return noisy, options | {"compare": False}


FUNCTIONS = {"smooth": smooth, "linear": linear, "stepped": stepped}
STUDIES = {
    "noisy": {name: (noisy, {"function": f}) for name, f in FUNCTIONS.items()},
    "censored": {
        name: (censored, {"function": f, "compare": True}) for name, f in FUNCTIONS.items()
    },
    "limits": {
        "40% above": (censored, {"below": 0, "above": 0.4}),
        "25% below, 15% above": (censored, {"below": 0.25, "above": 0.15}),
        "three limits": (censored, {"vary": 0.7}),
        "5% below": (censored, {"below": 0.05}),
        "70% below": (censored, {"below": 0.7}),
        "90% below": (censored, {"below": 0.9}),
        "30 rows": (censored, {"rows": 30}),
        "5,000 rows": (censored, {"rows": 5000}),
        "Normal, 40% below": (censored, {"normal": True}),
        "Normal, 40% above": (censored, {"normal": True, "below": 0, "above": 0.4}),
    },
    "sds": {
        "only rough rows marked": hard(state=lambda sd: np.where(sd < 1, np.nan, sd)),
        "only fine rows marked": hard(state=lambda sd: np.where(sd < 1, sd, np.nan)),
        "rough in one region": hard(along=True),
        "sds a third of the truth": hard(state=lambda sd: sd / 3),
        "sds thrice the truth": hard(state=lambda sd: sd * 3),
        "30 rows": hard(rows=30),
        "5,000 rows": hard(rows=5000),
        "one sd, and no other noise": (stated, {"sd_of": lambda y: 0.5 + 0 * y}),
        "one sd, and as much besides": (stated, {"sd_of": lambda y: 0.3 + 0 * y, "own": 0.3}),
        "log-normal, sd 10%": (stated, {"sd_of": lambda y: y / 10, "own": 0.1, "scale": np.exp}),
        "log-normal, one sd": (
            stated,
            {"sd_of": lambda y: 0.2 + 0 * y, "own": 0.1, "scale": np.exp},
        ),
    },
    "weights": {
        "0.5 to 1.5": (weighted, {"weigh": lambda x, rng: rng.uniform(0.5, 1.5, len(x))}),
        "log-normal, sd 2": (weighted, {"weigh": lambda x, rng: rng.lognormal(0, 2, len(x))}),
        "a tenth in one region": (weighted, {"weigh": lambda x, _: 0.1 ** (x[:, 0] < 0)}),
        "0.001 in one region": (weighted, {"weigh": lambda x, _: 0.001 ** (x[:, 0] < 0)}),
        "0.001 for spoilt rows": (
            weighted,
            {"weigh": lambda x, _: 0.001 ** (np.arange(len(x)) % 2), "spoilt": 5},
        ),
    },
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=STUDIES)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--effort", default="normal")
    parser.add_argument("--only", default="", help="run the cases whose names hold this text")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    model = partial(ErrbandRegressor, effort=options.effort, n_jobs=1)
    for study in options.studies:
        for name, (run, given) in STUDIES[study].items():
            if options.only in name:
                count = min(options.seeds, 2) if given.get("rows", 0) > 1000 else options.seeds
                found = pd.DataFrame([run(model(random_state=s), **given) for s in range(count)])
                figures = ", ".join(f"{key} {value:.3f}" for key, value in found.mean().items())
                print(f"{study}, {name}: {figures}", flush=True)


if __name__ == "__main__":
    main()
