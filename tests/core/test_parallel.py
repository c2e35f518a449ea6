import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import scipy.linalg  # noqa: F401  (which loads the BLAS)
from threadpoolctl import OpenBLASController, ThreadpoolController

from errband.core import parallel
from errband.core.parallel import share_threads, single_threaded_blas, thread_map


class PerThreadBlas(threading.local):
    """As MKL is, or OpenBLAS on OpenMP: each new thread starts without a limit."""

    num_threads = 2

    def set_num_threads(self, count):
        self.num_threads = count


@pytest.fixture(params=["installed", "per thread"])
def limits(request, monkeypatch):
    """A function that gives the calling thread's limits, which start at two here."""
    if request.param == "installed":
        libraries = ThreadpoolController().select(user_api="blas").lib_controllers
    else:
        libraries = [PerThreadBlas()]
        monkeypatch.setattr(parallel, "_blas_libraries", lambda per_thread: libraries * per_thread)

    def read():
        return {library.num_threads for library in libraries}

    OpenBLASController.clear_controlling_thread(force=True)
    before = parallel._set_limits(dict.fromkeys(libraries, 2))
    try:
        if read() != {2}:
            pytest.skip("this BLAS cannot be given two threads")
        yield read
    finally:
        parallel._set_limits(before)


def test_threads_that_leave_in_the_order_they_came_all_get_their_limits_back(limits):
    blocks = [single_threaded_blas(), single_threaded_blas()]
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:

        def everywhere():
            return [first.submit(limits).result(), second.submit(limits).result(), limits()]

        before = everywhere()
        first.submit(blocks[0].__enter__).result()
        second.submit(blocks[1].__enter__).result()
        together = everywhere()[:2]
        first.submit(blocks[0].__exit__, None, None, None).result()
        alone = second.submit(limits).result()
        second.submit(blocks[1].__exit__, None, None, None).result()
        assert (together, alone, everywhere()) == ([{1}, {1}], {1}, before)


def test_an_inner_block_does_not_lift_the_limit(limits):
    with single_threaded_blas():
        thread_map(abs, [1], 1)
        assert limits() == {1}
    assert limits() == {2}


def test_the_limit_reaches_the_pools_threads(limits):
    def job(on_threads):
        return [limits(), *on_threads(lambda _: limits(), range(2))]

    assert thread_map(lambda _: limits(), range(4), 2) == [{1}] * 4
    assert share_threads([job, job], 2) == [[{1}] * 3] * 2
    assert limits() == {2}
