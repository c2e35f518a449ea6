import csv
import io
import re

import numpy as np

from errband.tables.files.body import Regular
from errband.tables.files.dialect import Dialect
from errband.tables.files.spans import split_regular
from errband.tables.files.splitting import Splitter


def test_batches_hold_what_the_csv_module_reads():
    rng = np.random.default_rng(0)
    cells = ["1", "2.5", "", "é", '"a"', '""', '"b,c"', '"d""e"', 'f"g', '"h"i', '"j\nk"', "k" * 70]
    chances = np.array([30.0] * 7 + [1] * 5)
    kinds = set()
    for end in ["\n", "\r\n", "\r"] * 10:
        widths = rng.choice([3, 2, 4, 0], 60, p=[0.94, 0.02, 0.02, 0.02])
        text = end.join(",".join(rng.choice(cells, n, p=chances / chances.sum())) for n in widths)
        rows = []
        for batch in Splitter(Dialect(","), "t").batches(io.StringIO(text, newline=""), 1, 4, 3):
            kinds.add(type(batch))
            rows += map(list, zip(*batch.columns, strict=True)) if type(batch) is Regular else batch
        assert rows == list(csv.reader(io.StringIO(text, newline="")))[1:]
    assert kinds == {Regular, list}


def spans(cells):
    return split_regular("\n".join(cells) + "\n", ";", '"', 1)[0]


def test_decimals_equal_pythons_float_or_are_left_alone():
    rng = np.random.default_rng(0)
    chances = np.array([9.0] * 10 + [8, 2, 1, 1])
    cells = [
        "".join(rng.choice([*"0123456789.-e "], length, p=chances / chances.sum()))
        for length in rng.integers(0, 20, 4000)
    ]

    def reference(cell):
        plain = re.fullmatch(r"-?\d*\.?\d*", cell) and 0 < sum(map(str.isdigit, cell)) <= 15
        return float(cell) if plain else np.nan

    np.testing.assert_array_equal(spans(cells).decimals("."), list(map(reference, cells)))
    np.testing.assert_array_equal(spans(["1,5", "1.5", "2"]).decimals(","), [1.5, np.nan, 2])
    np.testing.assert_array_equal(spans(["1,5", "1.5", "2"]).decimals(""), [np.nan, np.nan, 2])


def test_distinct_cells_rebuild_the_column():
    rng = np.random.default_rng(0)
    for longest in (3, 12, 50):
        cells = ["é" * n + "xy"[n % 2] for n in rng.integers(0, longest, 300)]
        labels, positions = spans(cells).distinct()
        assert [labels[at] for at in positions] == cells
