"""The Typer application that holds the commands."""

from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

import volcast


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


def build_app(commands: Sequence[str]) -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    app.callback()(_volcast)
    for name in commands:
        module = import_module(f"volcast.cli.{name}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command(name)(getattr(module, name))
    return app
