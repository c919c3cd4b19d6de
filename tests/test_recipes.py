"""The recipes' scripts run as written. Their `gputune` and `dask` commands are caught, and run on CPUs."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import gputune
from gputune.cli import main
from gputune.cli.parser import parser
from tests.engine.processes import command, family, forked, listening_hosts, wait_until
from tests.support import assert_same_results, make_table

RECIPES = Path(__file__).parents[1] / "recipes"
CATCH = """import json, os, sys
settings = {k: v for k, v in os.environ.items() if k.startswith("DASK_")}
print(json.dumps([[os.path.basename(sys.argv[0]), *sys.argv[1:]], settings]))
"""


@pytest.fixture
def typed(tmp_path):
    make_table().to_csv(tmp_path / "my table.csv", index=False)
    (tmp_path / "space.toml").write_text("max_depth = [1, 3]\nn_estimators = 5\n")
    options = ["--target", "y", "--method", "grid", "--outer", "3", "--no-report"]
    return [str(tmp_path / "my table.csv"), "--space", str(tmp_path / "space.toml"), *options]


@pytest.fixture
def caught(tmp_path):
    """Runs a recipe, and gives the command that it started and Dask's settings."""
    (tools := tmp_path / "bin").mkdir()
    (tools / "python").symlink_to(sys.executable)
    for name in ("gputune", "dask"):
        (tools / name).write_text(f"#!{sys.executable} -S\n{CATCH}")
        (tools / name).chmod(0o755)
    environment = os.environ | {"PATH": f"{tools}:{os.environ['PATH']}", "KEYS": str(tmp_path / "keys")}

    def run(recipe, *arguments):
        script = ["bash", RECIPES / recipe, *arguments]
        return json.loads(subprocess.check_output(script, env=environment, timeout=60) or "null")

    return run


def on_cpus(words):
    return ["dask", *words[2:]] if words[1] == "cuda" else ["cpu" if w == "cuda" else w for w in words]


@pytest.mark.skipif(not shutil.which("openssl"), reason="the recipe makes its key with openssl")
def test_several_nodes_with_tls_give_the_results_of_one_process(caught, typed, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"

    def start(role, *arguments, keys=True, more=()):
        words, settings = caught("nodes.sh", role, address, *arguments)
        return forked(command, [*on_cpus(words), *more], tmp_path / f"{role}.log", settings if keys else {})

    caught("nodes.sh", "key")
    assert (tmp_path / "keys/key.pem").stat().st_mode & 0o077 == 0
    with start("scheduler") as scheduler:
        wait_until(lambda: "Scheduler at" in "".join(p.read_text() for p in tmp_path.glob("scheduler.log")))
        with start("worker", "127.0.0.1", more=["--no-nanny"]) as worker:
            with start("tune", *typed, f"--out={tmp_path}/nodes") as run:
                run.join(90)
                assert run.exitcode == 0, (tmp_path / "tune.log").read_text()
            assert listening_hosts(family(scheduler.pid) + family(worker.pid)) == {"127.0.0.1"}
        with start("tune", *typed, keys=False) as run:
            run.join(90)
            assert run.exitcode == 2 and "distributed.comm.tls" in (tmp_path / "tune.log").read_text()
    assert main(["tune", *typed, "--device=cpu", f"--out={tmp_path}/alone"]) == 0
    assert_same_results(gputune.load(tmp_path / "nodes"), gputune.load(tmp_path / "alone"))


@pytest.mark.gpu
def test_dask_cuda_takes_the_workers_options(caught):
    from dask_cuda.cli import worker

    words, _ = caught("nodes.sh", "worker", "127.0.0.1:8786", "127.0.0.1")
    assert worker.make_context("worker", words[3:]).params["nthreads"] == 4


def test_a_spot_run_resumes_on_a_new_node(caught, typed, tmp_path):
    def on_node(name):
        return caught("spot.sh", tmp_path / "store", tmp_path / name, *typed, "--device", "cpu")[0][1:]

    assert main(on_node("first")) == 0
    on_node("first")  # now that there is a ledger, the script keeps it
    assert main(on_node("second")) == 0
    resumed = gputune.load(tmp_path / "second")
    assert resumed.summary["fits"]["trained"] == 0
    assert_same_results(resumed, gputune.load(tmp_path / "store"))


def test_the_slurm_job_tunes(caught, typed, tmp_path):
    words, _ = caught("slurm.sbatch", *typed, f"--out={tmp_path}/run")
    assert words[-2:] == ["--device", "cuda"] and main(on_cpus(words)[1:]) == 0


def test_the_skypilot_task_and_the_image_name_what_exists():
    import tomllib

    import yaml

    extras = tomllib.loads((RECIPES.parent / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    task, image = (
        yaml.safe_load((RECIPES / "skypilot.yaml").read_text()),
        (RECIPES / "Dockerfile").read_text(),
    )
    _, script, _, _, *options = task["run"].splitlines()[-1].split()
    assert (RECIPES.parent / script).exists() and parser().parse_args(["tune", *options]).device == "cuda"
    assert re.search(r"\[(\w+)]", task["setup"])[1] in extras and re.search("EXTRA=(.*)", image)[1] in extras
    copied = [name for line in re.findall("^COPY (.*) ", image, re.M) for name in line.split()]
    assert copied and all((RECIPES.parent / name).exists() for name in copied)
    assert parser().parse_args(json.loads(re.search("CMD (.*)", image)[1])).command == "doctor"
