"""Results on standard output."""

import json
from typing import Any

from rich.console import Console, RenderableType

from gputune.results.text import as_text


def show(view: RenderableType) -> None:
    console = Console(highlight=False)
    if console.is_terminal:
        console.print(view)
    else:
        print(as_text(view))


def show_json(value: Any) -> None:
    print(json.dumps(value, indent=1, allow_nan=False))
