"""The share of a tuned fit on concrete that goes to the optimiser and to slice sampling.

python benchmarks/optimizer_share.py [MODEL...]
"""

import sys
import time
import warnings
from collections import Counter

from errband import BayesianOptimizer, make_model
from errband.bench.uci import read_split
from errband.inference.neural_linear import NeuralLinear

MODELS = ("map-nl-1", "map-nl-2", "bn-ml-1", "bn-bo-2")
spent = Counter()


def clock(owner, name):
    method = getattr(owner, name)

    def clocked(*arguments):
        started = time.process_time()
        result = method(*arguments)
        spent[name] += time.process_time() - started
        return result

    setattr(owner, name, clocked)


def main():
    clock(BayesianOptimizer, "ask")
    clock(NeuralLinear, "with_sampled_priors")
    x, y, _, _ = read_split("concrete", "standard", 0)
    BayesianOptimizer({"x": (0, 1)}, maximize=True).run(lambda params: params["x"], 11)
    print("| model | tuned fit, s | optimiser, s | slice sampling, s | their share |")
    for name in sys.argv[1:] or MODELS:
        with warnings.catch_warnings(action="ignore"):
            make_model(name, calibrate=False, random_state=0).fit(
                x[:40], y[:40]
            )  # loads the compiled code
        spent.clear()
        started = time.process_time()
        make_model(name, tune=True, calibrate=False, random_state=0).fit(x, y)
        whole = time.process_time() - started
        parts = f"{spent['ask']:.2f} | {spent['with_sampled_priors']:.2f}"
        print(f"| `{name}` | {whole:.1f} | {parts} | {spent.total() / whole:.1%} |", flush=True)


if __name__ == "__main__":
    main()
