import subprocess
import sys

import pytest

import volcast
from volcast.cli import COMMANDS, main


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    assert main([command, "--help"]) == 0
    assert f"Usage: volcast {command}" in capsys.readouterr().out


def test_help_waits_for_no_numerical_library():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "volcast", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pandas"}


def test_an_unknown_option_has_status_2(capsys):
    assert main(["predict", "--nope"]) == 2
    assert capsys.readouterr().out == ""


def test_the_version_is_the_packages(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"volcast {volcast.__version__}\n"
