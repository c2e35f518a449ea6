"""Fetch an OpenML task once, and keep its table and its first split as one CSV file."""

import gzip
import math
import re
import warnings
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from errband.bench.download import TIMEOUT_SECONDS
from errband.core.arrays import Bools
from errband.core.errors import ErrbandError
from errband.core.files import atomic_write
from errband.core.progress import status
from errband.tables.output.writing import as_csv

SPLITS = "https://www.openml.org/api_splits/get/{id}/Task_{id}_splits.arff"
TARGET, TEST = "target", "test"
_HOW_TO_SUPPLY = (
    f"To work without a network, put the tables in a folder as NAME.csv.gz, with the columns "
    f"{TARGET!r} and {TEST!r}, and give it as --data-dir or ERRBAND_DATA."
)


@dataclass(frozen=True)
class Task:
    """A task of three-fold cross-validation, with the published size of its table."""

    id: int
    data_id: int
    target: str
    rows: int
    inputs: int

    @property
    def test_rows(self) -> int:
        """How many rows the first fold holds out."""
        return math.ceil(self.rows / 3)


def fetch_task(task: Task, file_name: str) -> Path:
    """The cached file, downloaded first if it is absent: the inputs, then `TARGET` and `TEST`."""
    path = platformdirs.user_cache_path("errband") / "arena" / file_name
    if path.is_file():
        return path
    status(f"downloading {file_name} from OpenML")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ErrbandError(
            f"{path.parent} cannot be written ({error.strerror}). {_HOW_TO_SUPPLY}"
        ) from error
    try:
        is_test = _first_split(task)
        columns = _columns(task) | {TEST: is_test.astype(int).tolist()}
    except (OSError, HTTPException, EOFError, ValueError, LookupError) as error:
        raise ErrbandError(
            f"Could not download {file_name} from OpenML (task {task.id}): {_problem(error)}. "
            f"{_HOW_TO_SUPPLY}"
        ) from error
    text = as_csv([list(columns), *zip(*columns.values(), strict=True)])
    with atomic_write(path) as file:
        file.write(gzip.compress(text.encode()))
    return path


def _first_split(task: Task) -> Bools:
    """Whether each row is a test row in fold 0 of repeat 0."""
    import requests

    response = requests.get(SPLITS.format(id=task.id), timeout=TIMEOUT_SECONDS)
    response.raise_for_status()
    header, _, body = response.content.decode().lower().partition("@data")
    names = re.findall(r"^@attribute\s+(\w+)", header, re.MULTILINE)
    if not {"type", "rowid", "repeat", "fold"} <= set(names) or not body.strip():
        raise ValueError("it is not a list of splits")
    fields = [(name, "U5" if name == "type" else float) for name in names]
    lines = np.loadtxt(body.split(), fields, delimiter=",", ndmin=1)
    first = np.sort(lines[(lines["repeat"] == 0) & (lines["fold"] == 0)], order="rowid")
    is_test = first["type"] == "test"
    if not np.array_equal(first["rowid"], np.arange(task.rows)) or is_test.sum() != task.test_rows:
        raise ValueError(f"its first split does not hold out {task.test_rows} of {task.rows} rows")
    return is_test


def _columns(task: Task) -> dict[str, list[Any]]:
    """The table, which scikit-learn checks against the MD5 sum that OpenML gives for it."""
    from sklearn.datasets import fetch_openml

    with warnings.catch_warnings(action="ignore"):  # one for each attempt that it repeats
        found = fetch_openml(
            data_id=task.data_id,
            target_column=task.target,
            cache=False,
            as_frame=False,
            parser="liac-arff",  # the other one needs pandas
        )
    if found.data.shape != (task.rows, task.inputs):
        raise ValueError(f"its table does not have {task.rows} rows of {task.inputs} inputs")
    columns = {}
    for name, values in zip(found.feature_names, found.data.T.tolist(), strict=True):
        levels = found.categories.get(name)
        columns[name] = [levels[int(code)] for code in values] if levels else values
    return columns | {TARGET: found.target.tolist()}


def _problem(error: Exception) -> str:
    # The first is how requests gives a status, and the second how urllib does.
    answer = getattr(getattr(error, "response", None), "status_code", getattr(error, "code", None))
    if answer:
        return f"the server answered {answer}"
    if isinstance(error, ValueError | LookupError):
        return f"what arrived was discarded ({str(error).partition('. ')[0]})"
    return "the server could not be reached, or the transfer was cut short"
