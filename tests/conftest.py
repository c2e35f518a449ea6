import gc
import os
from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption("--fuzz-minutes", type=float, default=0, help="for each target, fresh seeds")
    parser.addoption("--thorough", action="store_true", help="run the fault tests in full")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--thorough"):
        items[:] = [item for item in items if not item.get_closest_marker("thorough")]


def pytest_collection_finish():
    """Spare the garbage collector from going through all the imported libraries again and again."""
    gc.freeze()


def pytest_make_parametrize_id(val, argname):
    """Keep files' content out of tests' names: a packed file holds the time at which it was made,
    and the test workers must agree on the names."""
    if isinstance(val, bytes) or (isinstance(val, str) and len(val) > 100):
        return argname
    return None


@pytest.fixture(scope="session")
def cases():
    """The folder of small made-up files, each in a form that real files have."""
    return Path(__file__).with_name("cases")


@pytest.fixture(scope="session")
def shared():
    """The folder of public data sets, which are not part of the repository."""
    folder = Path(os.environ.get("ERRBAND_SHARED", Path(__file__).parents[2] / "shared"))
    if not folder.is_dir():
        pytest.skip(f"no data at {folder}; set ERRBAND_SHARED")
    return folder
