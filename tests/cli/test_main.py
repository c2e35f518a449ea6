"""The entry point. What Windows does differently is imitated here."""

import errno
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import click
import pytest

from errband.cli import main, show


def failing_with(error):
    def callback(**_):
        raise error

    return callback


def test_an_input_that_ends_early_is_not_taken_for_ctrl_c(command, monkeypatch):
    monkeypatch.setattr(show.command, "callback", failing_with(EOFError("Ran out of input")))
    assert command("show model", 2).err == "Error: Reading failed: Ran out of input.\n"


@pytest.mark.parametrize("line", ["", "bench"])
def test_a_bare_command_prints_its_help(command, line):
    assert command(line).out.startswith("Usage: errband")


@pytest.mark.parametrize("line", ["", "--help", "bench", "show --help"])
def test_help_into_a_closed_pipe_is_quiet(line):
    reading, writing = os.pipe()
    os.close(reading)
    program = [sys.executable, "-m", "errband", *line.split()]
    result = subprocess.run(program, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (result.returncode, result.stderr) == (0, b"")


def test_on_windows_a_question_mark_is_not_a_pattern_of_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a").touch()
    given = {}
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["errband", "show", "?"])
    monkeypatch.setattr(show.command, "callback", lambda **arguments: given.update(arguments))
    with pytest.raises(SystemExit):
        main.main()
    assert list(map(str, given.values())) == ["?"]


@pytest.mark.parametrize(
    ("platform", "into_pipe", "filename", "status"),
    [
        ("win32", True, None, 0),
        ("win32", True, "a?.csv", 2),
        ("win32", False, None, 2),
        ("linux", True, None, 2),
    ],
)
def test_an_invalid_argument_is_a_closed_pipe_only_where_windows_means_that(
    platform, into_pipe, filename, status, tmp_path, monkeypatch
):
    error = OSError(errno.EINVAL, "Invalid argument", filename)
    monkeypatch.setattr(show.command, "callback", failing_with(error))
    reading, writing = os.pipe()
    with open(reading), open(writing, "w") as pipe, open(tmp_path / "out", "w") as file:
        system = vars(sys) | {"platform": platform, "stdout": pipe if into_pipe else file}
        monkeypatch.setattr(main, "sys", SimpleNamespace(**system))
        with pytest.raises(SystemExit) as stop:
            main.main(["show", "model"])
    assert stop.value.code == status
