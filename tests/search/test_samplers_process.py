"""The life of a thinking process. It hosts random search here, which starts quickly."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from gputune.errors import RunError
from gputune.search.dimensions import Range
from gputune.search.samplers import Samplers
from gputune.search.samplers.adapter import Random
from gputune.search.samplers.process import RemoteLibrary, ThinkingProcess

SPACE = {"a": Range(0, 1)}
PARENT = f"""
import sys, time
sys.path.insert(0, {str(Path(__file__).parents[2])!r})
from gputune.search.dimensions import Range
from gputune.search.samplers.process import RemoteLibrary, ThinkingProcess
try:
    with ThinkingProcess("random") as process:
        RemoteLibrary(process, {{"a": Range(0, 1)}}, 0).suggest()
        print(process._child.pid, flush=True)
        time.sleep(60)
except KeyboardInterrupt:
    pass
"""


def test_threads_get_their_own_answers():
    def points(library):
        return [library.suggest() for _ in range(50)]

    with ThinkingProcess("random") as process, ThreadPoolExecutor(4) as pool:
        found = list(pool.map(points, [RemoteLibrary(process, SPACE, seed) for seed in range(4)]))
    assert found == [points(Random(SPACE, seed)) for seed in range(4)]


def test_the_searches_of_a_method_share_one_child_which_ends_on_exit():
    before = set(psutil.Process().children())
    with Samplers() as samplers:
        opened = [samplers.open("skopt-gp", SPACE, seed) for seed in range(3)]
        (child,) = set(psutil.Process().children()) - before
    assert not child.is_running()
    with pytest.raises(RunError, match="skopt-gp"):
        opened[0].ask()


def test_a_dead_child_is_a_run_error():
    with ThinkingProcess("random") as process:
        library = RemoteLibrary(process, SPACE, 0)
        library.suggest()
        process._child.kill()
        with pytest.raises(RunError, match="ended with status -9"):
            library.suggest()


def test_an_error_in_one_search_is_reported_and_spares_the_others():
    with ThinkingProcess("random") as process:
        with pytest.raises(RunError, match="random failed: ValueError"):
            RemoteLibrary(process, SPACE, -1).suggest()
        assert RemoteLibrary(process, SPACE, 0).suggest() == Random(SPACE, 0).suggest()


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_the_child_of_an_unguarded_script_ends_with_it_in_silence(tmp_path, ending):
    (tmp_path / "script.py").write_text(PARENT)
    with subprocess.Popen(
        [sys.executable, "script.py"],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        os.killpg(parent.pid, ending)
        assert parent.communicate() == (b"", b"")
    for _ in range(300):
        if not psutil.wait_procs([child], timeout=0.1)[1] or child.status() == psutil.STATUS_ZOMBIE:
            return
    pytest.fail("the child outlived its parent")
