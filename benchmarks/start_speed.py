"""`errband --help` against importing scikit-learn, and the cost of the first-ever compilation."""

import os
import subprocess
import sys
import tempfile
import time

FIT = "import errband, numpy; errband.ErrbandRegressor().fit(numpy.eye(20), range(20))"


def seconds(*arguments, **environment):
    start = time.perf_counter()
    command = [sys.executable, *arguments]
    subprocess.run(command, env=os.environ | environment, check=True, capture_output=True)
    return time.perf_counter() - start


ours = min(seconds("-m", "errband", "--help") for _ in range(5))
theirs = min(seconds("-c", "import sklearn") for _ in range(3))
print(
    f"--help: {1e3 * ours:.0f} ms, {ours / theirs:.3f} of importing scikit-learn ({theirs:.2f} s)"
)
with tempfile.TemporaryDirectory() as cache:
    first, second = (seconds("-c", FIT, ERRBAND_CACHE=cache) for _ in range(2))
print(f"A first fit takes {first:.1f} s, a second {second:.1f} s: {first - second:.1f} s compiling")
