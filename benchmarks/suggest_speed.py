"""Compare choosing 10 of 100,000 candidates with predicting them.

The model has 500 rows of 8 inputs and uses one core. The times are CPU seconds, and the memory is
the peak of the whole process, which includes the fit and the imports.
"""

import resource
import time

import click
import numpy as np
from threadpoolctl import threadpool_limits

import errband


def seconds(work) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


@click.command(help=__doc__)
@click.option("--model", "name", default="default", show_default=True)
def main(name: str) -> None:
    rng = np.random.default_rng(0)
    x, candidates = rng.uniform(size=(500, 8)), rng.uniform(size=(100_000, 8))
    y = np.sin(5 * x[:, 0]) * x[:, 1] + x[:, 2:5].sum(axis=1) ** 2 + rng.normal(0, 0.2, 500)
    threads = {"n_jobs": 1} if name == "default" else {}
    model = errband.make_model(name, random_state=0, **threads).fit(x, y - y.mean())
    errband.suggest(model, candidates[:50], goal="explore")  # loads the compiled code
    predicting = min(seconds(lambda: model.predict(candidates)) for _ in range(2))
    print(f"predict: {predicting:.2f} s")
    for goal in ("maximize", "explore"):
        taken = seconds(lambda goal=goal: errband.suggest(model, candidates, 10, goal=goal))
        print(f"{goal}: {taken:.2f} s, {taken / predicting:.2f} times as long")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
