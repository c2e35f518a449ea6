"""Trying a workbook in a process of its own, before this one opens it.

The native reader holds every cell in a sheet's span, and a copy of a shared or repeated text for
each cell that shows it. So a file of a kilobyte can ask for any amount of memory, and the reader
aborts the process when it gets none. A trial finds that out for all four formats, where measuring
the file beforehand would take a second parser for each.
"""

import subprocess
import sys
from pathlib import Path

import python_calamine

from errband.core.errors import ErrbandError
from errband.tables import limits

FAR_AWAY = "Delete any stray cells far from the table, or save it as CSV."
_PROGRAM = Path(__file__).with_name("trial_program.py")


def try_workbook(content: bytes, unpacked_bytes: int, name: str, merges: bool) -> None:
    """Refuse a workbook that spans too many cells, or that the reader does not survive.

    `merges` says whether the real reading will load the merged ranges too.
    """
    if not sys.executable or getattr(sys, "frozen", False):
        return  # there is no interpreter to start
    most_bytes = limits.MAX_WORKBOOK_MEMORY + limits.MEMORY_PER_UNPACKED_BYTE * unpacked_bytes
    seconds = limits.MAX_WORKBOOK_SECONDS + unpacked_bytes / 1e6
    library_folder = Path(python_calamine.__file__).parents[1]
    # Without -I, the files beside the program would hide standard modules of the same names.
    command = [sys.executable, "-I", "-S", str(_PROGRAM)]
    command += map(str, (most_bytes, library_folder, merges))
    try:
        output = subprocess.run(command, input=content, capture_output=True, timeout=seconds).stdout
    except subprocess.TimeoutExpired as error:
        output = error.stdout or b""
    except OSError:
        return
    match output.split():
        case [b"started", span]:
            limits.check_limit(int(span), limits.MAX_SHEET_CELLS, "cells", name, FAR_AWAY)
        case [b"started"]:
            raise ErrbandError(
                f"Cannot read {name}: it is damaged, or takes too much memory or time. {FAR_AWAY}"
            )
        # Otherwise the program could not start, which says nothing about the file.
