"""`volcast verify`: check a release."""

from typing import Annotated

import typer

from volcast.cli import options
from volcast.cli.console import printable

Load = Annotated[
    bool,
    typer.Option("--load", help="Also run every checkpoint and its export. Needs the train extra."),
]


def verify(release: options.ReleaseSource = None, load: Load = False) -> None:
    """Check a release's hashes and schemas."""
    from volcast.pipeline.verify import verify_release

    for line in verify_release(release, load=load):
        print(printable(line))
