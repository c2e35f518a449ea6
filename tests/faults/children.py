"""Running a command in a child process that has its imports already, and so starts at once."""

import gc
import io
import multiprocessing
import os
import resource
import sys

from errband.cli.main import main

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    [f"errband.{name}" for name in ("cli.summary", "estimators.updating", "bench.resuming")]
)


def _run(line, most_bytes, report):
    if most_bytes is not None:  # writing past it fails, as on a full disk
        sys.dont_write_bytecode = True  # Python 3.11 would keep a truncated file of it
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    os.environ["SOURCE_DATE_EPOCH"] = "0"  # or two fits would differ in their times
    sys.stdout, sys.stderr = io.StringIO(), io.StringIO()
    try:
        main(line.split())
    finally:
        gc.collect()  # whatever complains on being collected must do so now
        report.send(sys.stderr.getvalue())


def start(line, most_bytes=None):
    """Return the process, and a connection on which it will send its standard error."""
    said, report = _context.Pipe(duplex=False)
    child = _context.Process(target=_run, args=(line, most_bytes, report))
    child.start()
    return child, said


def finish(line, most_bytes=None):
    """Return the exit status and the standard error."""
    child, said = start(line, most_bytes)
    text = said.recv()
    child.join()
    return child.exitcode, text
