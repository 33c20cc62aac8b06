"""Put the root release inside the wheel. An editable install reads it in place instead."""

import runpy
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BundleRelease(BuildHookInterface):
    def initialize(self, version: str, build_data: dict) -> None:
        if version == "editable":
            return
        root = Path(self.root)
        layout = runpy.run_path(str(root / "src/volcast/release/layout.py"))
        # Only what the checksums list, so that a stray file never ships. Those of a published release
        # also list the source code, which the wheel holds in another place.
        lines = (root / layout["CHECKSUMS"]).read_bytes().splitlines(keepends=True)
        listed = {line.split()[1].decode(): line for line in lines}
        bundled = {path: line for path, line in listed.items() if layout["is_release_file"](path)}
        self.scratch = tempfile.TemporaryDirectory()
        checksums = Path(self.scratch.name) / layout["CHECKSUMS"]
        checksums.write_bytes(b"".join(bundled.values()))

        files = {path: root / path for path in (*bundled, *layout["PROJECT_FILES"])}
        for path, file in (files | {checksums.name: checksums}).items():
            build_data["force_include"][str(file)] = f"volcast/_bundled/{path}"
