"""The command line. Results go to standard output; progress, notices and errors to standard error."""

import os
import signal
import sys
import threading
from importlib import import_module
from time import monotonic

from gputune.cli.parser import parser
from gputune.errors import InputError, RunError


def main(argv: list[str] | None = None) -> int:
    """Exit status 2 is a mistake in the input, 130 an interruption, and 1 any other failure."""
    began = monotonic()
    args = parser().parse_args(argv)
    args.began = began
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop as on Ctrl-C, keeping finished fits
    module, function = args.handler.split(":")
    try:
        return getattr(import_module(f"gputune.cli.{module}"), function)(args) or 0
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has what it wanted
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (InputError, RunError, OSError, MemoryError) as error:
        print(f"gputune: {error or 'out of memory'}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
