"""Time `read_table` against `pandas.read_csv` on clean CSV files. The target is a ratio of 2."""

import argparse
import csv
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from errband import read_table

TARGET = 2.0


def tenfold(text: str) -> str:
    """Repeat the rows, since writing them takes longer than either reader."""
    header, body = text.split("\n", 1)
    return f"{header}\n{body * 10}"


def floats(rng: np.random.Generator, rows: int) -> str:
    """Six columns of doubles with all their digits."""
    frame = pd.DataFrame(rng.normal(size=(rows // 10, 6)), columns=list("abcdef"))
    return tenfold(frame.to_csv(index=False))


def mixed(rng: np.random.Generator, rows: int, quoting: int = csv.QUOTE_MINIMAL) -> str:
    """Whole numbers, short decimals, blanks, text and dates."""
    rows //= 10
    frame = pd.DataFrame(
        {
            "count": rng.integers(0, 5000, rows),
            "price": rng.lognormal(5, 1, rows).round(2),
            "ratio": rng.random(rows).round(4),
            "delay": np.where(rng.random(rows) < 0.05, np.nan, rng.normal(0, 30, rows).round(1)),
            "site": rng.choice(["north", "south", "east", "west"], rows),
            "part": np.char.add("P", rng.integers(0, 3000, rows).astype(str)),
            "day": (np.datetime64("2020-01-01") + rng.integers(0, 1000, rows)).astype(str),
        }
    )
    return tenfold(frame.to_csv(index=False, quoting=quoting))


def coded(rng: np.random.Generator, rows: int) -> str:
    """The mixed columns, after a code that differs in every row."""
    header, *lines = mixed(rng, rows).splitlines()
    return f"code,{header}\n" + "".join(f"S{n:07},{line}\n" for n, line in enumerate(lines))


FILES: dict[str, Callable[[np.random.Generator, int], str]] = {
    "floats": floats,
    "mixed": mixed,
    "quoted": lambda rng, rows: mixed(rng, rows, csv.QUOTE_NONNUMERIC),
    "coded": coded,
}


def seconds(read: Callable[[Path], object], path: Path) -> float:
    """Return the time that one reading takes."""
    start = time.perf_counter()
    read(path)
    return time.perf_counter() - start


def main() -> None:
    """Print the best of a few alternating runs, and fail if a ratio misses the target."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, make in FILES.items():
            path.write_text(make(np.random.default_rng(0), arguments.rows))
            runs = [
                (seconds(read_table, path), seconds(pd.read_csv, path))
                for _ in range(arguments.repeats)
            ]
            ours, theirs = np.min(runs, axis=0)
            ratios.append(ours / theirs)
            print(f"{name:8} errband {ours:.2f} s   pandas {theirs:.2f} s   ratio {ratios[-1]:.2f}")
    raise SystemExit(max(ratios) > TARGET)


if __name__ == "__main__":
    main()
