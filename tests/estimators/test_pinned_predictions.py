"""Stored benchmark results are reused while a model's `revision` stands, so its predictions must.

After changing a model, raise its `revision` and run this file as a program to pin it again.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

from errband import make_model
from errband.bench.models import Model

PINS = Path(__file__).with_name("pinned_predictions.json")
NETWORKS = ("map", "map-nl", "reg-nl", "bn-ml", "bn-bo", "mfvi", "mcd", "pbp", "bp", "vi")
NAMES = [
    *("default", "constant", "ridge", "gp"),
    *(f"{family}-2:width=6" for family in NETWORKS),
    "bn-ml-1:tune=true,width=4",
    "bp-1:tune=true,width=4",
]


def predictions(name, jitter_seed=None):
    """Means and sds on six new rows, optionally after changing the rows' last single digits."""
    random = np.random.default_rng(0)
    x = random.uniform(-2, 2, (66, 2))
    y = np.sin(x[:, 0]) + x[:, 1] / 2 + random.normal(0, 0.2, 66)
    if jitter_seed is not None:
        x *= 1 + np.random.default_rng(jitter_seed).normal(0, 3e-7, x.shape)
    model = Model.parse(name).build(0).fit(x[:60], y[:60])
    return np.concatenate(model.predict(x[60:], return_std=True))


def drift(values, pin):
    return float(np.abs(values - pin["predictions"]).max())


@pytest.mark.parametrize("name", NAMES)
def test_predictions_change_only_with_the_revision(name):
    pin = json.loads(PINS.read_text())[name]
    again = f"run `python tests/estimators/{Path(__file__).name}`"
    assert make_model(name).revision == pin["revision"], f"The revision has changed: {again}."
    assert drift(predictions(name), pin) <= pin["tolerance"], f"Raise the revision, then {again}."


def pin_again():
    pins = json.loads(PINS.read_text()) if PINS.exists() else {}
    unannounced = []
    for name in NAMES:
        revision, values = make_model(name).revision, predictions(name)
        if name in pins and pins[name]["revision"] == revision:
            unannounced += [name] * (drift(values, pins[name]) > pins[name]["tolerance"])
            continue
        # Another CPU rounds differently, and training magnifies that more in some models than in
        # others. Each model's tolerance follows from how far a rounding error moves it.
        spread = max(np.abs(predictions(name, seed) - values).max() for seed in range(6))
        tolerance = float(f"{4 * spread + 1e-4:.1g}")
        pins[name] = {
            "revision": revision,
            "tolerance": tolerance,
            "predictions": values.round(5).tolist(),
        }
        print(f"pinned {name} at revision {revision}, to within {tolerance}")
    lines = [f"  {json.dumps(name)}: {json.dumps(pins[name])}" for name in NAMES]
    PINS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    if unannounced:
        sys.exit(f"Raise the revision of {', '.join(unannounced)}, whose predictions have changed.")


if __name__ == "__main__":
    pin_again()
