"""Check the hashes and schemas of the release beside this script.

    python examples/verify_artifacts.py [--load] [--release DIR]

--load also loads every checkpoint in Keras, and checks it and its ONNX export against the predictions
stored when it was frozen. For that, first run: pip install -r requirements.txt
"""

import argparse
from pathlib import Path

from volcast.cli.console import printable
from volcast.cli.process import run_script
from volcast.pipeline.verify import verify_release

# Not resolve(): in a Hub snapshot this script is a link that leads out of the release.
RELEASE = Path(__file__).absolute().parent.parent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--load", action="store_true", help="also run every checkpoint and its export")
    parser.add_argument("--release", default=RELEASE, metavar="DIR|hf://ID", help="another release to check")
    args = parser.parse_args()

    for line in verify_release(args.release, load=args.load):
        print(printable(line))


if __name__ == "__main__":
    run_script(main)
