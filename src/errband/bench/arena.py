"""Eight regression tables of TabArena v0.1 (Erickson et al. 2025), each with its first split."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from errband.bench.data_folder import Folder, find_folder
from errband.bench.datasets import Dataset
from errband.bench.hashing import digest
from errband.bench.openml import TARGET, TEST, Task, fetch_task
from errband.core.arrays import Ints
from errband.core.errors import ErrbandError, nearest_hint
from errband.tables.reading import read_table
from errband.tables.table import read_target

TASKS = {
    "airfoil": Task(363612, 46904, "scaled-sound-pressure", rows=1503, inputs=5),
    "concrete": Task(363625, 46917, "ConcreteCompressiveStrength", rows=1030, inputs=8),
    "diamonds": Task(363631, 46923, "price", rows=53940, inputs=9),
    "fish": Task(363698, 46954, "LC50", rows=907, inputs=6),
    "houses": Task(363678, 46934, "LnMedianHouseValue", rows=20640, inputs=8),
    "insurance": Task(363675, 46931, "charges", rows=1338, inputs=6),
    "protein": Task(363693, 46949, "ResidualSize", rows=45730, inputs=9),
    "wine": Task(363708, 46964, "median_wine_quality", rows=6497, inputs=12),
}
# A results folder knows a data set by its name alone, and three of these are UCI names too.
PREFIX = "arena-"


@dataclass(frozen=True, eq=False)
class ArenaDataset(Dataset):
    """A table with one split, which holds out the rows `test`."""

    test: Ints

    def split_count(self, kind: str) -> int:
        return 1

    def test_rows(self, kind: str, split: int) -> Ints:
        return self.test


def load_arenas(texts: Sequence[str], data_dir: Folder = None) -> list[ArenaDataset]:
    """The tables in lists of names, or with no names all eight."""
    names = ",".join(texts).replace(",", " ").split() or TASKS
    wanted = dict.fromkeys(_known(name) for name in names)
    return [load_arena(name, data_dir) for name in wanted]


def load_arena(name: str, data_dir: Folder = None) -> ArenaDataset:
    """One table, from `data_dir`, ERRBAND_DATA or a download. Its categories stay text."""
    name = _known(name)
    task, path = TASKS[name], _find(name, data_dir)
    table = read_table(path, target=TARGET, separator=",", decimal="point")
    y, marks = (read_target(table, column).numbers for column in (TARGET, TEST))
    x, test = table.drop([TARGET, TEST]), np.flatnonzero(marks == 1)
    if x.shape != (task.rows, task.inputs) or len(test) != task.test_rows:
        raise ErrbandError(
            f"{path} has {len(x)} rows of {x.shape[1]} inputs and {len(test)} test rows, but the "
            f"arena's {name} has {task.rows} of {task.inputs} and {task.test_rows}. Replace it."
        )
    if np.isnan(y).any():
        raise ErrbandError(f"{path} has rows with no {TARGET!r}. Replace it.")
    version = digest(x.names, *(x[column].tolist() for column in x.names), y)
    return ArenaDataset(PREFIX + name, x, y, np.arange(len(y)), version, test)


def _known(name: str) -> str:
    if (short := name.removeprefix(PREFIX)) not in TASKS:
        raise ErrbandError(
            f"The arena has no table {name!r}.{nearest_hint(short, TASKS)} Choose from "
            f"{', '.join(TASKS)}."
        )
    return short


def _find(name: str, data_dir: Folder) -> Path:
    folder, file = find_folder(data_dir, "arena"), f"{name}.csv.gz"
    if folder is None:
        return fetch_task(TASKS[name], file)
    if not (folder / file).is_file():
        raise ErrbandError(
            f"{folder / file} does not exist. The data folder must hold the arena's tables as "
            "NAME.csv.gz or arena/NAME.csv.gz; without --data-dir and ERRBAND_DATA they are "
            "downloaded."
        )
    return folder / file
