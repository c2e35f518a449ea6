"""Refusing at once a job that the memory cannot hold."""

from contextlib import suppress
from pathlib import Path

import psutil

from errband.core.errors import ErrbandError

_TRIVIAL = 100 << 20
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def check_memory(needed: float, job: str, advice: str) -> None:
    """Refuse a job of about `needed` bytes, if that is more than this process can get."""
    if needed > _TRIVIAL and needed > (free := free_bytes()):
        raise ErrbandError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, and {max(free, 0) / 1e9:,.1f} GB "
            f"is free. {advice}"
        )


def free_bytes() -> int:
    """Return the least of what the machine, a container and `ulimit -v` leave to this process."""
    process = psutil.Process()
    used, room = process.memory_info(), [psutil.virtual_memory().available]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # there is no such file, or it says "max"
            room.append(int(Path(path).read_text()) - used.rss)
    if hasattr(psutil, "RLIMIT_AS"):
        limit = process.rlimit(psutil.RLIMIT_AS)[0]
        room += [limit - used.vms] * (limit != psutil.RLIM_INFINITY)
    return min(room)
