import os
import subprocess
import sys

from errband.kernels import compile as compiling

CALL = "from errband.kernels.vector_math import exp32; import numpy; print(exp32(numpy.float32(0)))"


def run(cache):
    environment = os.environ | {"ERRBAND_CACHE": str(cache)}
    command = [sys.executable, "-c", CALL]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert result.stdout == "1.0\n"
    return result.stderr


def test_the_first_run_says_that_it_compiles_and_the_second_does_not(tmp_path):
    assert "Compiling" in run(tmp_path)
    assert run(tmp_path) == ""


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    (tmp_path / "file").touch()
    assert "ERRBAND_CACHE" in run(tmp_path / "file" / "cache")


def test_the_cache_key_follows_imported_kernels_only(tmp_path, monkeypatch):
    monkeypatch.setattr(compiling, "__file__", str(tmp_path / "compile.py"))
    (tmp_path / "top.py").write_text("from errband.kernels.used import f")
    keys = []
    for changed in ("used", "unused", "used"):
        (tmp_path / f"{changed}.py").write_text(f"x = {len(keys)}")
        keys.append(compiling._fingerprint.__wrapped__("top"))
    assert keys[0] == keys[1] != keys[2]
