import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from errband.core.errors import ErrbandError
from errband.kernels import code_cache
from errband.kernels.compile import kernel

CALL = "from errband.kernels.vector_math import exp32; import numpy; print(exp32(numpy.float32(0)))"


def run(cache, program=CALL, **environment):
    environment = os.environ | environment | {"ERRBAND_CACHE": str(cache)}
    command = [sys.executable, "-c", program]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.stdout == "1.0\n", result.stderr
    return result.stderr


def triple(x):
    return 3 * x


def compiles(x=2):
    """Whether a new process would have to compile `triple`, which must work either way."""
    fresh = kernel(triple)
    assert fresh(x) == 3 * x
    return bool(fresh.stats.cache_misses)


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """The file in which `triple` is kept."""
    monkeypatch.setenv("ERRBAND_CACHE", str(tmp_path))
    assert compiles()
    (path,) = tmp_path.glob("kernels/*/*")
    return path


def test_the_first_run_says_that_it_compiles_and_the_second_does_not(tmp_path):
    assert "Compiling" in run(tmp_path)
    assert run(tmp_path) == ""


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    (tmp_path / "file").touch()
    assert "ERRBAND_CACHE" in run(tmp_path / "file" / "cache")


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: b"rubbish" * 99,
        lambda content: content[:600] + bytes(300) + content[900:],  # which still unpickles
    ],
)
def test_damaged_code_is_compiled_again_and_replaced(stored, damage):
    stored.write_bytes(damage(stored.read_bytes()))
    assert [compiles(), compiles()] == [True, False]


def test_the_code_of_one_signature_is_never_run_for_another(stored):
    assert compiles(0.5)
    (other,) = set(stored.parent.iterdir()) - {stored}
    other.write_bytes(stored.read_bytes())
    assert [compiles(0.5), compiles(2)] == [True, False]


def test_a_cache_that_fills_up_is_still_read(stored, monkeypatch, capsys):
    def refuse(path):
        raise ErrbandError(f"Cannot write {path}: No space left on device.")

    monkeypatch.setattr(code_cache, "atomic_write", refuse)
    assert [compiles(2), compiles(0.5), compiles(0.5)] == [False, True, True]
    assert capsys.readouterr().err.count("cannot be kept") == 1


def test_a_folder_in_a_files_place_is_done_without(stored):
    stored.unlink()
    stored.mkdir()
    assert compiles()


def test_closures_over_other_values_do_not_share_code(stored):
    def times(factor):
        return kernel(lambda x: factor * x)

    assert [times(2)(5), times(3)(5)] == [10, 15]


def test_disabling_the_jit_leaves_the_users_code_in_python_and_ours_compiled(tmp_path):
    program = """
import numba, numpy
from errband.kernels.compile import kernel
from errband.kernels.vector_math import exp32
print(kernel(lambda: exp32(numpy.zeros(3, numpy.float32).sum()))())
assert not numba.extending.is_jitted(numba.njit(lambda: 0))"""
    assert "Error" not in run(tmp_path, program, NUMBA_DISABLE_JIT="1")


def test_the_cache_key_follows_imported_kernels_only(tmp_path, monkeypatch):
    monkeypatch.setattr(code_cache, "__file__", str(tmp_path / "code_cache.py"))
    (tmp_path / "top.py").write_text("from errband.kernels.used import f")
    keys = []
    for changed in ("used", "unused", "used"):
        (tmp_path / f"{changed}.py").write_text(f"x = {len(keys)}")
        keys.append(code_cache._fingerprint.__wrapped__(tmp_path / "top.py"))
    assert keys[0] == keys[1] != keys[2]


def test_code_for_a_named_processor_serves_on_another_machine_from_another_folder(tmp_path):
    """The manual's recipe for a container image. Numba is told that the processor has changed."""
    shutil.copytree(Path(code_cache.__file__).parents[1], tmp_path / "copy" / "errband")
    elsewhere = f"import llvmlite.binding as b; b.get_host_cpu_name = lambda: 'other'; {CALL}"
    named = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    assert "Compiling" in run(tmp_path, **named)
    assert run(tmp_path, elsewhere, PYTHONPATH=str(tmp_path / "copy"), **named) == ""
