"""`volcast card`: rebuild a release's model card."""

from typing import Annotated

import typer

from volcast.errors import VolcastError

Folder = Annotated[
    str | None, typer.Option("--release", metavar="DIR", help="A release, in place of the bundled one.")
]
Check = Annotated[bool, typer.Option("--check", help="Write nothing, and fail if anything is out of date.")]


def card(release: Folder = None, check: Check = False) -> None:
    """Rebuild the model card, the README's figures and the checksums from the stored results."""
    from volcast.pipeline.card import outdated_files, rebuild_card

    if not check:
        print(f"Wrote {', '.join(rebuild_card(release))} and the checksums.")
    elif outdated := outdated_files(release):
        raise VolcastError(f"Out of date: {', '.join(outdated)}. Run `volcast card` without --check.")
    else:
        print("The card and its figures agree with the stored results.")
