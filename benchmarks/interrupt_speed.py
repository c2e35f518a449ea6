"""How long each command takes to stop after Ctrl-C, at several moments of its work."""

import os
import signal
import subprocess
import sys
import tempfile
import time

import numpy as np

FIT = "fit large.csv --target y -o never"
LINES = [
    FIT,
    f"{FIT} --model bn-bo-2",
    f"{FIT} --model pbp-2",
    "predict model large.csv -o never.csv",
    "check large.csv --target y",
    "bench run standard --datasets large.csv:y --models default --out runs",
]


def start(line, **environment):
    command = [sys.executable, "-m", "errband", *line.split()]
    hidden = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=os.environ | environment, process_group=0, **hidden)


def delay(line, moment, **environment):
    process = start(line, **environment)
    time.sleep(moment)
    os.killpg(process.pid, signal.SIGINT)  # as a terminal does
    began = time.perf_counter()
    said = process.communicate()[1]
    assert process.returncode in (130, -signal.SIGINT) and "Traceback" not in said, (line, said)
    return time.perf_counter() - began


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    x = np.random.default_rng(0).normal(size=(300_000, 6))
    for name, rows in [("small.csv", x[:500]), ("large.csv", x)]:
        np.savetxt(name, rows, "%.5f", ",", header="a,b,c,d,e,y", comments="")
    for model in ("bn-bo-2", "pbp-2", "default"):  # to compile
        start(f"fit small.csv --target y --model {model} -o model").communicate()
    for line in LINES:
        print(f"{line}: at most {max(delay(line, t) for t in (0.7, 2.5, 4.5)):.2f} s", flush=True)
    first = "fit small.csv --target y -o never"
    delays = [delay(first, moment, ERRBAND_CACHE=f"cache{moment}") for moment in (3, 4, 5, 6)]
    print(f"while compiling: at most {max(delays):.2f} s")
