"""The results folder: `plans/` says what each run asked for, and `jobs/` has a file for each job.

Only drivers write here, each file in one atomic step and none shared between different plans, so
several runs can use one folder at once and any of them can be killed.
"""

import json
import time
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from errband.bench.hashing import digest
from errband.bench.results import Outcome, Result, Slot
from errband.core.errors import ErrbandError
from errband.core.files import atomic_write

FORMAT_VERSION = 1
_DAMAGE = (OSError, EOFError, ValueError, KeyError, TypeError, zipfile.BadZipFile, zlib.error)


class Entry(NamedTuple):
    """A job that was asked for, with the versions of its model and its data."""

    slot: Slot
    splits: int
    key: str
    model_version: str
    data_version: str


@dataclass(frozen=True)
class ResultsFolder:
    """The stored results under `path`."""

    path: Path

    def job_file(self, key: str) -> Path:
        """Where a job's outcome is kept."""
        return self.path / "jobs" / f"{key}.npz"

    def add_plan(self, entries: Iterable[Entry]) -> None:
        """Note what a run asks for, so that a job which never finishes is known to be missing."""
        try:
            for part in ("plans", "jobs"):
                (self.path / part).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ErrbandError(f"Cannot keep results in {self.path}: {error.strerror}.") from error
        jobs = [[*entry.slot, *entry[1:]] for entry in entries]
        plan = {"format": FORMAT_VERSION, "started": time.time(), "jobs": jobs}
        with atomic_write(self.path / "plans" / f"{digest(jobs)}.json") as file:
            file.write(json.dumps(plan).encode())

    def entries(self) -> list[Entry]:
        """The jobs of all runs, less those of a model or data set that a later run changed."""
        current: dict[Slot, Entry] = {}
        plans = [self._read_plan(path) for path in sorted(self.path.glob("plans/*.json"))]
        for _, plan in sorted(plans):
            models = {entry.slot.model: entry.model_version for entry in plan}
            data = {entry.slot.dataset: entry.data_version for entry in plan}
            current = {
                slot: entry
                for slot, entry in current.items()
                if models.get(slot.model, entry.model_version) == entry.model_version
                and data.get(slot.dataset, entry.data_version) == entry.data_version
            }
            current.update((entry.slot, entry) for entry in plan)
        return list(current.values())

    def store(self, key: str, slot: Slot, outcome: Outcome) -> None:
        """Keep a job's outcome."""
        header = {
            "format": FORMAT_VERSION,
            **slot._asdict(),
            "scores": outcome.scores,
            "series": outcome.series,
            "error": outcome.error,
            "traceback": outcome.traceback,
        }
        arrays: dict[str, Any] = {"header": np.bytes_(json.dumps(header))}
        if outcome.rows:
            fields = [(name, column.dtype) for name, column in outcome.rows.items()]
            arrays["rows"] = np.rec.fromarrays(list(outcome.rows.values()), dtype=fields)
        with atomic_write(self.job_file(key)) as file:
            np.savez(file, **arrays)

    def outcome(self, key: str) -> Outcome:
        """A job's outcome without its rows. An absent or damaged file is an unfinished job."""
        path = self.job_file(key)
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                header = json.loads(arrays["header"].item())
            _check_format(header["format"], path)
            return Outcome(
                {name: float(value) for name, value in dict(header["scores"]).items()},
                dict(header["series"]),
                error=str(header["error"]),
                traceback=str(header["traceback"]),
            )
        except ErrbandError:
            raise
        except _DAMAGE:
            return Outcome()

    def results(self) -> list[Result]:
        """Every job that was asked for, whether it finished, failed or neither."""
        return [Result(e.slot, e.splits, self.outcome(e.key), e.key) for e in self.entries()]

    def _read_plan(self, path: Path) -> tuple[float, list[Entry]]:
        try:
            plan = json.loads(path.read_bytes())
            _check_format(plan["format"], path)
            if digest(plan["jobs"]) != path.stem:
                raise ValueError(path)
            entries = [Entry(Slot(*job[:4]), *job[4:]) for job in plan["jobs"]]
            return float(plan["started"]), entries
        except ErrbandError:
            raise
        except _DAMAGE as error:
            raise ErrbandError(
                f"{path} is damaged. Delete it and repeat its `errband bench run` command, "
                "which will find the finished jobs again."
            ) from error


def _check_format(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise ErrbandError(
            f"{path} has results format {version}, and this errband reads up to {FORMAT_VERSION}. "
            "Upgrade errband."
        )
