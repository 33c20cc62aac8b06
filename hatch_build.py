"""Put the root release inside the wheel. An editable install reads it in place instead."""

import runpy
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BundleRelease(BuildHookInterface):
    def initialize(self, version: str, build_data: dict) -> None:
        if version == "editable":
            return
        root = Path(self.root)
        layout = runpy.run_path(str(root / "src/volcast/release/layout.py"))
        # Only what the checksums list, so that a stray file in a release folder never ships.
        listed = [line.split()[1] for line in (root / layout["CHECKSUMS"]).read_text().splitlines()]
        for path in {layout["CHECKSUMS"], *layout["PROJECT_FILES"], *listed}:
            build_data["force_include"][str(root / path)] = f"volcast/_bundled/{path}"
