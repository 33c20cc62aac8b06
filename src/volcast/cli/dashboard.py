"""`volcast dashboard`: the report, the evidence and the walk-forward lab in a browser."""

from typing import Annotated

import typer

from volcast.cli import options
from volcast.errors import require_extra

Port = Annotated[int, typer.Option("--port", metavar="N", min=1, max=65535, help="The port on 127.0.0.1.")]
Browser = Annotated[bool, typer.Option("--browser/--no-browser", help="Open the page in a browser.")]


def dashboard(release: options.ReleaseSource = None, port: Port = 8501, browser: Browser = True) -> None:
    """Serve the dashboard to this machine only, until Ctrl-C."""
    require_extra("dashboard", "volcast dashboard")
    from volcast.report.dashboard.server import serve

    serve(release, port, open_browser=browser)
