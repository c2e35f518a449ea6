"""How far apart a design's runs are, against the best of 100 random Latin hypercubes.

    python benchmarks/design_distance.py [--seeds 5] [--sizes 12 24] [--inputs 2 6]

Each cell is the ratio of the two smallest distances in the unit box: the worst over the seeds. The
peer's figure is the better of SciPy's jittered and centred hypercubes.
"""

import argparse
import time

import numpy as np
from scipy.spatial.distance import pdist
from scipy.stats import qmc

from errband import design


def best_of_100(runs, inputs, seed):
    samplers = (qmc.LatinHypercube(inputs, scramble=kind, rng=seed) for kind in (True, False))
    return max(pdist(sampler.random(runs)).min() for sampler in samplers for _ in range(100))


def ratio(runs, inputs, seed):
    vary = {f"x{at}": (0, 1) for at in range(inputs)}
    table = design(runs, vary=vary, random_state=seed)
    points = np.column_stack([table[name] for name in vary])
    return pdist(points).min() / best_of_100(runs, inputs, seed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--sizes", type=int, nargs="+", default=[2, 3, 4, 6, 12, 24, 48, 96, 384])
    parser.add_argument("--inputs", type=int, nargs="+", default=[1, 2, 3, 5, 8, 15, 30])
    asked, start = parser.parse_args(), time.process_time()
    print("| runs |", " | ".join(map(str, asked.inputs)), "|")
    print("|--:" * (len(asked.inputs) + 1) + "|")
    for runs in asked.sizes:
        worst = (min(ratio(runs, d, seed) for seed in range(asked.seeds)) for d in asked.inputs)
        print(f"| {runs} |", " | ".join(f"{each:.2f}" for each in worst), "|", flush=True)
    print(f"{time.process_time() - start:.0f} s of processor time")


if __name__ == "__main__":
    main()
