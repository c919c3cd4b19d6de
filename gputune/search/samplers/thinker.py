"""The child's side of a ThinkingProcess: pickled requests on standard input, answers on standard output."""

import os
import pickle
import sys
import threading
from queue import SimpleQueue
from time import process_time
from typing import Any

from gputune.search.samplers.adapter import Library
from gputune.search.samplers.methods import SAMPLERS, Kind
from gputune.search.samplers.process import Call


def _listen(requests: SimpleQueue[tuple[int, list[Call]]]) -> None:
    """The pipe closes however the parent ends, and then this process ends too, even in mid-thought."""
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _answer(method: Kind, searches: dict[int, Library], key: int, calls: list[Call]) -> tuple[Any, float]:
    if key not in searches:
        searches[key] = method.load()(*calls.pop(0)[1])
    start = process_time()
    results = [getattr(searches[key], name)(*arguments) for name, arguments in calls]
    return results[-1], process_time() - start


def main(name: str) -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not land among the answers
    requests: SimpleQueue[tuple[int, list[Call]]] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    searches: dict[int, Library] = {}
    while True:
        try:
            pickle.dump(_answer(SAMPLERS[name], searches, *requests.get()), answers)
        except Exception as error:
            pickle.dump(f"{type(error).__name__}: {error}", answers)
        answers.flush()


if __name__ == "__main__":
    main(sys.argv[1])
