import os
import threading
import time

import numpy as np
import pytest

from errband import ErrbandError
from errband.core.errors import nearest_hint
from errband.core.files import atomic_write, check_writable
from errband.core.parallel import stop_if_abandoned, thread_map
from errband.core.random import resolve_seed, stream
from errband.core.scaling import Scaling


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, error):
    path = tmp_path / "out"
    path.write_bytes(b"old")
    with pytest.raises((KeyboardInterrupt, ErrbandError)), atomic_write(path) as file:
        file.write(b"new")
        raise error
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs links and permission bits")
def test_a_write_keeps_links_and_permissions(tmp_path):
    path, link = tmp_path / "out", tmp_path / "link"
    path.touch(mode=0o600)
    link.symlink_to(path)
    with atomic_write(link) as file:
        file.write(b"new")
    assert link.is_symlink() and path.read_bytes() == b"new"
    assert path.stat().st_mode & 0o777 == 0o600
    with pytest.raises(ErrbandError, match="also an input"):
        check_writable(link, [path])


def test_a_failure_stops_the_other_threads():
    running, finished = threading.Event(), []

    def work(item):
        if item == 0:
            running.wait()
            raise ErrbandError("first")
        running.set()
        for _ in range(3000):
            stop_if_abandoned()
            time.sleep(0.01)
        finished.append(item)

    with pytest.raises(ErrbandError, match="first"):
        thread_map(work, range(3), n_jobs=2)
    assert finished == []


@pytest.mark.parametrize("size", [1e-200, 1.0, 1e200])
def test_scaling_works_at_any_size_and_spares_constants(size):
    x = np.c_[np.random.default_rng(0).normal(3, 2, 50) * size, np.full(50, 0.1 * size)]
    z = Scaling.fit(x).apply(x)
    np.testing.assert_allclose([z.mean(axis=0), z.std(axis=0)], [[0, 0], [1, 0]], atol=1e-12)


def test_streams_depend_on_the_seed_and_the_key():
    draws = [stream(*key).random() for key in [(0, "a"), (0, "a"), (0, "b"), (1, "a"), (0, "a", 1)]]
    assert draws[0] == draws[1] and len(set(draws)) == 4
    with pytest.raises(ErrbandError, match="seed"):
        resolve_seed(-1)


def test_the_nearest_name_is_suggested_only_if_it_is_near():
    names = ["Yield (%)", "temperature"]
    assert "'temperature'" in nearest_hint("Temprature", names)
    assert "'Yield (%)'" in nearest_hint("yield", names)
    assert nearest_hint("zzz", names) == ""
