"""Twenty-one real tables, subsampled to the sizes at which most people work."""

import os
import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

TABLES = Path(os.environ.get("ERRBAND_SHARED", Path(__file__).parents[2] / "shared"), "data/tables")
SIZES = (20, 50, 200)
REPEATS = 5
FEWEST_TEST_ROWS, MOST_TEST_ROWS = 20, 500

# name: (source, target, columns left out). No score on a sealed table informed the model's design.
OPEN = {
    "alloys": ("alloys.csv", "PROPERTY: YS (MPa)", ["IDENTIFIER: Reference ID"]),
    "california": ("california.csv", "median_house_value", []),
    "ccard": ("statsmodels", "AVGEXP", []),
    "diabetes": ("sklearn", "target", []),
    "direct_arylation": ("direct_arylation.csv", "yield", ["entry"]),
    "engel": ("statsmodels", "foodexp", []),
    "grunfeld": ("statsmodels", "invest", []),
    "p3ht": ("p3ht.csv", "Conductivity (measured) (S/cm)", []),
    "peach_spectra": ("peach_spectra.csv", "Brix", []),
    "penguins": ("penguins.csv", "Body Mass (g)", []),
    "perovskite": ("perovskite.csv", "Instability index", []),
    "randhie": ("statsmodels", "mdvis", []),
    "statecrime": ("statsmodels", "murder", []),
    "wine": ("sklearn", "alcohol", []),
}
SEALED = {
    "breast_cancer": ("sklearn", "worst smoothness", []),
    "cancer": ("statsmodels", "cancer", []),
    "fair": ("statsmodels", "affairs", []),
    "iris": ("sklearn", "sepal length (cm)", []),
    "macrodata": ("statsmodels", "unemp", []),
    "star98": ("statsmodels", "LOWINC", []),
    "suzuki": (
        "suzuki.xlsx",
        "Product_Yield_PCT_Area_UV",
        ["Reaction_No", "Product_Yield_Mass_Ion_Count"],
    ),
}


@cache
def load_table(name: str) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the inputs and the target, without the rows that have no target."""
    source, target, left_out = (OPEN | SEALED)[name]
    blanks = {"keep_default_na": False, "na_values": ["", "NA"]}
    if source == "sklearn":
        from sklearn import datasets

        frame = getattr(datasets, f"load_{name}")(as_frame=True).frame
    elif source == "statsmodels":
        from statsmodels import datasets

        frame = getattr(datasets, name).load_pandas().data
    elif source.endswith(".xlsx"):
        frame = pd.read_excel(TABLES / source, **blanks)
    else:
        frame = pd.read_csv(TABLES / source, encoding="utf-8-sig", **blanks)
    frame = frame.dropna(subset=[target]).reset_index(drop=True)
    return frame.drop(columns=[target, *left_out]), frame[target].to_numpy(float)


def subsamples(name: str) -> Iterator[tuple[int, int, np.ndarray, np.ndarray]]:
    """Yield the size, the repeat, the training rows and the test rows of each subsample."""
    rows = len(load_table(name)[1])
    for size in SIZES:
        for repeat in range(REPEATS if rows - size >= FEWEST_TEST_ROWS else 0):
            order = np.random.default_rng([zlib.crc32(name.encode()), size, repeat]).permutation(
                rows
            )
            yield size, repeat, order[:size], order[size : size + MOST_TEST_ROWS]
