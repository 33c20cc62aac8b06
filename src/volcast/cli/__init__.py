"""The `volcast` command: arguments in, text out."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Annotated

import typer

import volcast
from volcast.cli.console import note
from volcast.errors import VolcastError

# Each is a module here, with a function of the same name or a Typer `app`.
COMMANDS = (
    "predict",
    "backtest",
    "report",
    "dashboard",
    "breaks",
    "verify",
    "data",
    "train",
    "card",
    "walkforward",
    "publish",
)
EXIT_CLOSED_PIPE = 141


def _print_version(asked: bool) -> None:
    if asked:
        print(f"volcast {volcast.__version__}")
        raise typer.Exit


def _volcast(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Volatility forecasts from daily price bars. Start with: volcast predict --sample"""


def build_app(commands: Sequence[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    app.callback()(_volcast)
    for name in commands:
        if find_spec(f"{__name__}.{name}") is None:
            continue
        module = import_module(f"{__name__}.{name}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command(name)(getattr(module, name))
    return app


def _run(arguments: list[str]) -> int:
    # Only the command that was asked for is imported.
    chosen = arguments[:1] if arguments and arguments[0] in COMMANDS else COMMANDS
    try:
        build_app(chosen)(arguments, prog_name="volcast")
    except SystemExit as stop:
        return int(stop.code or 0)
    except VolcastError as error:
        note(f"Error: {error}")
        return 1
    return 0


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    try:
        status = _run(list(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
    except OSError as error:
        # Python flushes standard output again on exit, which would fail in the same way.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return EXIT_CLOSED_PIPE
        note(f"Error: Cannot use {error.filename or 'the output'}: {error.strerror or error}.")
        return 1
    return status
