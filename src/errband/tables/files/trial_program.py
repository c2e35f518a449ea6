"""The program that `trial.py` runs: load the workbook on standard input, within a cap on memory.

It prints `started`, and then the most cells that any sheet spans. It imports nothing of errband's,
so that it starts quickly.
"""

import io
import os
import sys
import threading
import time
from contextlib import suppress


def main(most_bytes: int, library_folder: str, merges: bool) -> None:
    """Load every sheet. An ordinary error is left for the real reading to meet and explain."""
    sys.path.append(library_folder)
    from python_calamine import CalamineError, CalamineWorkbook

    _cap_memory(most_bytes)
    print("started", flush=True)
    span = 0
    with suppress(CalamineError, OSError):
        book = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
        for index in range(len(book.sheet_names)):
            with suppress(CalamineError, OSError):
                row, column = book.get_sheet_by_index(index, load_merged_cells=merges).end or (0, 0)
                span = max(span, (row + 1) * (column + 1))
    print(span)


def _cap_memory(most_bytes: int) -> None:
    if sys.platform == "win32":
        return  # Windows refuses memory that it cannot supply, which ends this process alone
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":
        inherited, hard = resource.getrlimit(resource.RLIMIT_AS)
        if inherited != resource.RLIM_INFINITY:
            # Under `ulimit -v`, what fits here must also fit in the room that the parent has left.
            with suppress(OSError), open(f"/proc/{os.getppid()}/statm", "rb") as sizes:
                inherited -= int(sizes.read().split()[0]) * resource.getpagesize()
            most_bytes = min(most_bytes, inherited)
        resource.setrlimit(resource.RLIMIT_AS, (most_bytes, hard))
        return

    def watch() -> None:  # macOS does not enforce such a limit, and counts in bytes
        while resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < most_bytes:
            time.sleep(0.02)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2], sys.argv[3] == "True")
