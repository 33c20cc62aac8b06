"""`python -m volcast` is the `volcast` command."""

import sys

from volcast.cli import main

if __name__ == "__main__":
    sys.exit(main())
