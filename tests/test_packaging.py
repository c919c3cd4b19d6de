import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
MAIN_JOB = """
import pathlib, gputune
run = gputune.tune(gputune.datasets.make_cohort(300), "y", space={"n_estimators": 3}, outer=3, out="run")
assert "__global__" in gputune.metrics.device.source("auc")
print(pathlib.Path(gputune.__file__).parents[1])
"""


def test_a_wheel_runs_the_main_job_outside_the_checkout_and_finds_its_kernels(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for name in ("gputune", "kernels"):
        shutil.copytree(ROOT / name, source / name)
    for name in ("setup.py", "pyproject.toml", "MANIFEST.in", "README.md"):
        shutil.copy(ROOT / name, source)
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", source], check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(site)
    assert {path.name for path in site.iterdir() if not path.name.endswith("-info")} == {"gputune"}
    assert (site / "gputune/py.typed").exists()

    environment = os.environ | {"PYTHONPATH": str(site)}
    done = subprocess.run(
        [sys.executable, "-c", MAIN_JOB], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert Path(done.stdout.strip()) == site
    kernels = site / "gputune/kernels"
    assert {p.name for p in kernels.glob("*.cu*")} == {p.name for p in (ROOT / "kernels").glob("*.cu*")}
    assert (tmp_path / "run/report.html").exists()
