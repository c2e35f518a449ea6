"""Files written by a release must open, whole, in every later one. Never regenerate a folder.

For a new format version, run this file as a program to add a folder for it.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from errband import load, make_model
from errband.storage.archive import FORMAT_VERSION

HERE = Path(__file__).parent
NETWORKS = ("map", "map-nl", "reg-nl", "bn-ml", "bn-bo", "mfvi", "mcd", "pbp", "bp", "vi")
NAMES = ["default", "constant", "ridge", "gp", *(f"{name}-1:width=4" for name in NETWORKS)]
NEW = pd.DataFrame(
    {
        "dose": [1.5, np.nan, 9.0],
        "solvent": ["oil", "water", "new"],
        "day": pd.to_datetime(["2024-02-01", "2024-03-01", "2025-01-01"]),
    }
)


def summary(model):
    dist = model.predict_dist(NEW)
    return np.concatenate([dist.mean(), dist.model_std(), *dist.interval(0.9)]).tolist()


@pytest.mark.parametrize(
    "path", sorted(HERE.glob("format_*/*.errband")), ids=lambda p: f"{p.parent.name}/{p.stem}"
)
def test_a_stored_model_gives_its_recorded_predictions(path):
    model = load(path)
    expected = json.loads(path.with_name("predictions.json").read_text())[path.stem]
    np.testing.assert_allclose(summary(model), expected, rtol=1e-4, atol=1e-4)
    assert len(model.training_rows_.y) == 15


@pytest.mark.filterwarnings("ignore::errband.ErrbandWarning")
def test_a_model_of_the_first_format_remembers_a_failed_run():
    model = load(HERE / "format_1" / "default.errband")
    model.update(NEW[:1].assign(rate="tar"), failed="tar")
    assert len(model.unfinished_.failed) == 1


def test_the_current_format_has_a_stored_file_of_each_model():
    assert len(list(HERE.glob(f"format_{FORMAT_VERSION}/*.errband"))) == len(NAMES)


if __name__ == "__main__":
    (folder := HERE / f"format_{FORMAT_VERSION}").mkdir()
    rng = np.random.default_rng(0)
    dose, day = rng.uniform(1, 3, 15), pd.date_range("2024-01-01", periods=15, freq="6D")
    rows = pd.DataFrame({"dose": dose, "solvent": ["oil", "water", "THF"] * 5, "day": day})
    rows["rate"] = np.exp(1.5 * dose + rng.normal(0, 0.2, 15)) / 10
    rows.loc[3, "dose"] = np.nan
    recorded = {}
    for name in NAMES:
        model = make_model(name, bounds=(0, None), random_state=0).fit(rows, "rate")
        model.save(folder / f"{name.partition(':')[0]}.errband")
        recorded[name.partition(":")[0]] = summary(model)
    lines = [f"  {json.dumps(name)}: {json.dumps(values)}" for name, values in recorded.items()]
    (folder / "predictions.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
