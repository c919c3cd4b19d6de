"""The `gputune` program, as a process of its own."""

import gc
import sys

from gputune.cli import main


def program() -> int:
    """Imports make many objects and no garbage, and collecting them is a large part of a short command."""
    gc.set_threshold(100_000)
    status = main()
    gc.freeze()  # Python would search them all again as it exits
    return status


if __name__ == "__main__":
    sys.exit(program())
