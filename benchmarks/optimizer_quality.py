"""Regret of BayesianOptimizer, random search and Optuna's samplers after 60 trials.

python benchmarks/optimizer_quality.py [--seeds 20] [--methods errband random tpe gp]
"""

import argparse
import time

import numpy as np

from errband.tuning.optimizer import BayesianOptimizer

TRIALS, RANDOM_TRIALS = 60, 10
HARTMANN_HEIGHTS = np.array([1.0, 1.2, 3.0, 3.2])
HARTMANN_SCALES = np.array(
    [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
)
HARTMANN_CENTRES = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)


def branin(x):
    valley = x[1] - 5.1 / (4 * np.pi**2) * x[0] ** 2 + 5 / np.pi * x[0] - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x[0]) + 10


def hartmann(x):
    distances = (HARTMANN_SCALES * (np.asarray(x) - HARTMANN_CENTRES) ** 2).sum(axis=1)
    return -HARTMANN_HEIGHTS @ np.exp(-distances)


def branin_with_cliffs(x):
    """Like a validation loss: it blows up on one side, and diverges on another."""
    return np.nan if x[1] > 13 else branin(x) * 10 ** (4 * max(x[0] - 7, 0))


PROBLEMS = {
    "Branin": (branin, [(-5, 10), (0, 15)], 5 / (4 * np.pi)),
    "Hartmann-6": (hartmann, [(0, 1)] * 6, -3.322368),
    "Branin with cliffs": (branin_with_cliffs, [(-5, 10), (0, 15)], 5 / (4 * np.pi)),
}


def search_errband(function, bounds, seed):
    ranges = {f"x{i}": ends for i, ends in enumerate(bounds)}
    search = BayesianOptimizer(ranges, maximize=False, random_state=seed)
    return search.run(lambda params: function(list(params.values())), TRIALS).score


def search_random(function, bounds, seed):
    points = np.random.default_rng(seed).uniform(*np.transpose(bounds), (TRIALS, len(bounds)))
    return np.nanmin([function(point) for point in points])


def search_optuna(sampler_name):
    def search(function, bounds, seed):
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = getattr(optuna.samplers, sampler_name)(n_startup_trials=RANDOM_TRIALS, seed=seed)
        study = optuna.create_study(sampler=sampler)

        def objective(trial):
            return function([trial.suggest_float(f"x{i}", *ends) for i, ends in enumerate(bounds)])

        study.optimize(objective, TRIALS)
        return study.best_value

    return search


METHODS = {
    "errband": search_errband,
    "random": search_random,
    "tpe": search_optuna("TPESampler"),
    "gp": search_optuna("GPSampler"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    arguments = parser.parse_args()
    print("| problem | method | median regret | quartiles | mean | CPU ms a trial |")
    print("|---|---|---|---|---|---|")
    for problem, (function, bounds, minimum) in PROBLEMS.items():
        for method in arguments.methods:
            regrets, seconds = [], []
            for seed in range(arguments.seeds):
                started = time.process_time()
                regrets.append(METHODS[method](function, bounds, seed) - minimum)
                seconds.append(time.process_time() - started)
            low, median, high = np.quantile(regrets, [0.25, 0.5, 0.75])
            print(
                f"| {problem} | {method} | {median:.2g} | {low:.2g} to {high:.2g} "
                f"| {np.mean(regrets):.2g} | {1e3 * np.median(seconds) / TRIALS:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
