"""The dashboard in Chromium: python -m benchmarks.dashboard [FILE]

Prints the seconds from starting the server, or from uploading FILE, until the page's charts are drawn.
"""

import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Page, sync_playwright


@contextmanager
def _serving() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-u", "-m", "volcast", "dashboard", "--port", str(port), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield next(line for line in server.stdout if "URL" in line).split()[-1]
        finally:
            server.kill()


def _wait_until_drawn(page: Page) -> None:
    page.get_by_role("button", name="Download this page").wait_for()
    page.locator(".js-plotly-plot .main-svg").last.wait_for()


def main(file: str | None = None) -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(120_000)
        started = time.perf_counter()
        with _serving() as address:
            page.goto(address)
            _wait_until_drawn(page)
            if file:
                page.get_by_text("Upload a file").click()
                page.get_by_role("button", name="Download this page").wait_for(state="detached")
                started = time.perf_counter()
                page.get_by_test_id("stSidebar").locator("input[type=file]").set_input_files(file)
                _wait_until_drawn(page)
            print(time.perf_counter() - started)


if __name__ == "__main__":
    main(*sys.argv[1:])
