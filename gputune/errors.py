"""The errors that gputune raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A mistake in the user's data or options. The command line prints it and exits with status 2."""


class RunError(RuntimeError):
    """A failure that is not the input's fault and needs no traceback. The exit status is 1."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that names the nearest known word. Empty when none is near."""
    by_folded = {word.casefold(): word for word in known}
    near = get_close_matches(name.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[near[0]]!r}?" if near else ""
