import io
import json
import zipfile
from dataclasses import dataclass

import numpy as np
import pytest

from errband import ErrbandError
from errband.core.arrays import Floats, Ints
from errband.storage.archive import read_archive, write_archive
from errband.storage.codec import decode


@dataclass(frozen=True)
class Inner:
    counts: Ints
    label: str = "added later"


@dataclass(frozen=True)
class State:
    matrix: Floats
    parts: tuple[Inner, ...]
    limits: tuple[float, float]
    absent: Inner | None


STATE = State(
    np.asfortranarray(np.arange(6.0).reshape(2, 3)), (Inner(np.arange(3), "é"),), (-np.inf, 1), None
)


@pytest.fixture
def path(tmp_path):
    write_archive(tmp_path / "model", {"state": STATE})
    return tmp_path / "model"


def read(path):
    with read_archive(path) as archive:
        return decode(archive.read()["state"], State)


def is_whole(state):
    return (
        np.array_equal(state.matrix, STATE.matrix)
        and state.parts[0].counts.tolist() == [0, 1, 2]
        and (state.parts[0].label, state.limits, state.absent) == ("é", (-np.inf, 1), None)
    )


def rewrite(path, change, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["manifest.json"])
    change(manifest, members)
    members["manifest.json"] = json.dumps(manifest)
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def test_a_state_comes_back_whole(path):
    assert is_whole(read(path))


def test_any_flipped_byte_or_cut_is_detected_or_harmless(path):
    original, detected = path.read_bytes(), 0
    flips = [original[:i] + bytes([b ^ 0x10]) + original[i + 1 :] for i, b in enumerate(original)]
    for content in flips + [original[:end] for end in range(0, len(original), 7)]:
        path.write_bytes(content)
        try:
            assert is_whole(read(path))
        except ErrbandError:
            detected += 1
    assert detected > len(original) / 2


@pytest.mark.parametrize(
    "content",
    [
        npy(np.array([{"a": 1}], dtype=object)),
        npy(np.zeros((2, 3), np.float32)),
        npy(np.zeros((2, 3))).replace(b"(2, 3), }" + b" " * 9, b"(9999999999, 3), }"),
    ],
    ids=["pickle", "type", "huge shape"],
)
def test_a_crafted_array_is_refused(path, content):
    rewrite(path, lambda manifest, members: members.update({"0.npy": content}))
    with pytest.raises(ErrbandError, match="damaged"):
        read(path)


def test_a_file_cannot_take_more_memory_than_its_size(path):
    rewrite(path, lambda manifest, _: manifest["state"]["parts"].__imul__(2))
    with pytest.raises(ErrbandError, match="damaged"):
        read(path)
    rewrite(path, lambda *_: None, zipfile.ZIP_DEFLATED)
    with pytest.raises(ErrbandError, match="compressed"):
        read(path)


def test_a_newer_format_asks_for_an_upgrade(path):
    rewrite(path, lambda manifest, _: manifest.update(version=99, state=None))
    with pytest.raises(ErrbandError, match="Upgrade errband"):
        read(path)


def test_a_field_that_an_older_file_lacks_takes_its_default(path):
    rewrite(path, lambda m, _: m["state"]["parts"][0].pop("label"))
    assert read(path).parts[0].label == "added later"
