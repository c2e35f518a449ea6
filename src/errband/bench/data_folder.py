"""The folder of published tables that a user can give, in place of their download."""

import os
from pathlib import Path

Folder = str | os.PathLike[str] | None


def find_folder(data_dir: Folder, suite: str) -> Path | None:
    """`data_dir` or ERRBAND_DATA, or the folder named `suite` inside it if there is one."""
    if not (given := data_dir or os.environ.get("ERRBAND_DATA")):
        return None
    folder = Path(given).expanduser()
    return folder / suite if (folder / suite).is_dir() else folder
