"""Inputs on which a careless reader takes quadratic time, against plain ones of the same size.

python benchmarks/worst_case_reading.py
"""

import io
import time
import warnings

import numpy as np

from errband import read_table

LINES = {
    "spaces": lambda size: " " * size + "x,1",
    "dashes": lambda size: "-" * size + "x,1",
    "accents": lambda size: "a" + "\u0315\u0301" * (size // 2) + ",b",
}


def seconds(job):
    start = time.process_time()
    job()
    return time.process_time() - start


def reading(line):
    return seconds(lambda: read_table(io.StringIO(f"{line}\n{line}\n1,2\n3,4\n")))


def finding(columns):
    names = [f"c{at}" for at in range(columns)]
    table = read_table(io.StringIO(",".join(names) + "\n" + ",".join(["1"] * columns)))
    return seconds(lambda: np.sum([len(table[name]) for name in names]))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("Time at four times the size, over the time before: about 4 if linear, 16 if quadratic")
    for name, line in LINES.items():
        print(f"a long run of {name}: {reading(line(120_000)) / reading(line(30_000)):.1f}")
    print(f"finding every column: {finding(20_000) / finding(5000):.1f}")
