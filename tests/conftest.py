import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of public data sets, which are not part of the repository."""
    folder = Path(os.environ.get("ERRBAND_SHARED", Path(__file__).parents[2] / "shared"))
    if not folder.is_dir():
        pytest.skip(f"no data at {folder}; set ERRBAND_SHARED")
    return folder
