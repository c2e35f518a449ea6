"""Model files with sound checksums and unsound content. test_archive.py flips the raw bytes."""

import copy
import io
import json
import tracemalloc
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st

from errband import load, suggest
from errband.cli.summary import summarise

FILES = sorted((Path(__file__).parents[1] / "storage").glob("format_*/*.errband"))
NEW = pd.DataFrame(
    {
        "dose": [1.5, 2.5, np.nan, 9.0],
        "solvent": ["oil", "THF", "water", "new"],
        "day": pd.to_datetime(["2024-02-01", "2024-02-09", "2024-03-01", "2025-01-01"]),
        "rate": [1.0, 4.0, 2.0, 3.0],
    }
)
VALUES = [
    *(None, True, 0, 1, -1, 2, 3, 10**6, 10**30, 10**400, 0.0, -0.5, 1e-320, 1e308),
    *({"float": word} for word in ("nan", "inf", "-inf")),
    *("", "os.system", "../../x", "ignored", "category", "number", "text", "date", "\ud800", "gp"),
    *([], {}, [[]], {"items": []}, {"texts": ["a"]}, {"array": "../0.npy"}, {"array": "1.npy"}),
]
NUMBERS = [0, 1, -1, 2, 7, 1000, 2**31 - 1, -(2**31), 2**62, 1e-300, 1e38, 1e300, np.nan, np.inf]
RESHAPES = [
    *(lambda a: a[:0], lambda a: a[1:], lambda a: a[..., :-1], lambda a: a[..., :0]),
    *(lambda a: a[None], lambda a: a[:1].sum(), np.ravel, np.transpose, np.flip, np.zeros_like),
    *(lambda a: np.concatenate([a, a]), lambda a: a.astype(">f4"), lambda a: a.astype(object)),
]
CHANGE = st.tuples(
    st.sampled_from(["value", "value", "drop", "double", "swap", "cell", "cell", "fill", "shape"]),
    # A seed, since Hypothesis's own integers would crowd on the first few places of the file.
    st.integers(0, 2**32),
)


@cache
def unpack(path):
    load(path)  # so that imports and compiling are not counted as the loader's memory
    with zipfile.ZipFile(path) as file:
        arrays = {name: np.load(io.BytesIO(file.read(name))) for name in file.namelist()[1:]}
        return json.loads(file.read("manifest.json")), arrays


def places(node):
    for key in range(len(node)) if isinstance(node, list) else node:
        yield node, key
        if isinstance(node[key], list | dict):
            yield from places(node[key])


def change(manifest, arrays, kind, seed):
    rng = np.random.default_rng(seed)

    def pick(items):
        return items[rng.integers(len(items))]

    (node, key), (other, other_key) = pick(everywhere := list(places(manifest))), pick(everywhere)
    array = np.atleast_1d(arrays[name := pick(list(arrays))]).copy()
    if kind == "value":
        node[key] = copy.deepcopy(pick(VALUES))
    elif kind == "drop":
        del node[key]
    elif kind == "double" and isinstance(node, list):
        node.append(copy.deepcopy(node[key]))
    elif kind in ("double", "swap"):
        node[key], other[other_key] = copy.deepcopy((other[other_key], node[key]))
    elif kind == "shape":
        arrays[name] = np.asarray(pick(RESHAPES)(array), order="C")
    elif array.size:
        number = np.array(pick(NUMBERS)).astype(array.dtype)
        array.flat[rng.integers(array.size) if kind == "cell" else slice(None)] = number
        arrays[name] = array


def write(path, source, changes):
    manifest, arrays = copy.deepcopy(unpack(source)[0]), dict(unpack(source)[1])
    for kind, seed in changes:
        change(manifest, arrays, kind, seed)
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("manifest.json", json.dumps(manifest))
        for name, array in arrays.items():
            with file.open(name, "w") as member:
                np.save(member, array)


@pytest.mark.filterwarnings("ignore")
def test_a_changed_model_file_works_or_is_refused(fuzz, tmp_path, monkeypatch):
    (folder := tmp_path / "inner").mkdir()
    monkeypatch.chdir(folder)
    path = folder / "model.errband"

    def use(case):
        write(path, *case[:2])
        tracemalloc.start()
        try:
            model = load(path)
        finally:
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            assert peak < 10 * path.stat().st_size + 2e6
        summarise(model)
        dist = model.predict_dist(NEW)
        assert not np.isnan([dist.mean(), dist.std(), *dist.interval(0.9)]).any()
        model.flags(NEW)
        ACTIONS[case[2]](model)

    changes = st.lists(CHANGE, min_size=1, max_size=3)
    fuzz(st.tuples(st.sampled_from(FILES), changes, st.sampled_from(list(ACTIONS))), use, 120)
    assert sorted(tmp_path.rglob("*")) == [folder, path]


def refit(model):
    if model.get_params().get("method") in ("ridge", "gp", "constant"):  # the others are slow
        model.update(NEW, "rate")


ACTIONS = {
    "draw": lambda model: model.sample_function(NEW, 2),
    "suggest": lambda model: suggest(model, NEW, 1, goal="maximize"),
    "quick": lambda model: model.update(NEW[:2], "rate", quick=True),
    "refit": refit,
    "save": lambda model: model.save("model.errband"),
}
