"""`python -m volcast` is the `volcast` command."""

from volcast.cli import script

if __name__ == "__main__":
    script()
