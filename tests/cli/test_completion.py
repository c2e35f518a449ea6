import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.shell_completion import BashComplete

from errband.cli.main import cli


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("s", ["plain,show", "plain,suggest"]),
        ("fit tab", ["file,tab"]),
        ("predict m.errband new.csv -o ", ["file,"]),
        ("fit table.csv --ta", ["plain,--target"]),
        ("check table.csv --model pb", ["plain,pbp-1", "plain,pbp-2"]),
        ("bench run sl", ["plain,slice-sampling"]),
        ("fti ", []),
    ],
)
def test_commands_options_files_and_models_are_completed(line, expected):
    *words, start = line.split(" ")
    shell = BashComplete(cli, {}, "errband", "_ERRBAND_COMPLETE")
    offered = [shell.format_completion(item) for item in shell.get_completions(words, start)]
    assert [
        item for item in offered if item[6:] not in cli.list_commands(None) or start
    ] == expected


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_the_manuals_line_sets_up_bash():
    page = (Path(__file__).parents[2] / "docs" / "commands.md").read_text("utf-8")
    line = next(part for part in page.split("`") if "bash_source" in part)
    press_tab = "COMP_WORDS=(errband pre); COMP_CWORD=1; _errband_completion errband"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    script = f'PATH="{path}"; {line}; {press_tab}; echo "${{COMPREPLY[@]}}"'
    assert subprocess.check_output(["bash", "-c", script], text=True) == "predict\n"
