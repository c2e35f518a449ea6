import os
import shlex

import pytest

from errband.cli.main import main


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run a line in an empty folder, check its status, and return what it printed."""

    def run(line, status=0):
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(line.replace(os.sep, "/")))
        said = capsys.readouterr()
        assert stop.value.code == status, said.err
        return said

    monkeypatch.chdir(tmp_path)
    return run
