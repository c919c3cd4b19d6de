"""The command line. Results go to standard output; progress, notices and errors to standard error."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from time import monotonic

from gputune.cli.parser import parser
from gputune.errors import InputError, RunError


def main(argv: list[str] | None = None) -> int:
    """Exit status 2 is a mistake in the input, 130 an interruption, and 1 any other failure."""
    began = monotonic()
    args = parser().parse_args(argv)
    args.began = began
    module, function = args.handler.split(":")
    try:
        with _stopping_on_sigterm():
            return getattr(import_module(f"gputune.cli.{module}"), function)(args) or 0
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has what it wanted
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (InputError, RunError, OSError, MemoryError) as error:
        print(f"gputune: {str(error) or 'out of memory'}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1


@contextmanager
def _stopping_on_sigterm() -> Iterator[None]:
    """As on Ctrl-C, which keeps finished fits. Only the main thread may set a handler."""
    is_main = threading.current_thread() is threading.main_thread()
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler) if is_main else None
    try:
        yield
    finally:
        if earlier is not None:
            signal.signal(signal.SIGTERM, earlier)
