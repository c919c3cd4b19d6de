"""The stated limits on a table, each well above what users bring."""

from gputune.errors import InputError

MAX_COLUMNS = 100_000
MAX_LEVELS = 50_000
MAX_CLASSES = 500
MAX_SUBGROUPS = 200


def check_limit(count: int, limit: int, owner: str, things: str, advice: str) -> None:
    if count > limit:
        raise InputError(f"{owner} has {count:,} {things}, and the limit is {limit:,}. {advice}")
