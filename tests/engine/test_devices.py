from contextlib import nullcontext

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gputune import InputError
from gputune.engine import devices
from gputune.engine.cluster.node import Node
from gputune.engine.devices import Placement, place, requested_device
from gputune.engine.memory import MOST_FITS, Footprint
from gputune.options import Options
from tests.engine.stand_ins import install, pretend_gpus
from tests.support import make_table, tune

GIB = 1 << 30
SMALL, LARGE, HUGE = Footprint(1000, 10), Footprint(200_000, 100), Footprint(50_000_000, 100)


def placed(device, table=SMALL, **options):
    return place(requested_device(Options(device=device, **options), wants_gpu=False), table)


@pytest.mark.parametrize(
    ("count", "device", "message"),
    [
        (0, "cuda", "finds no GPU"),
        (2, "cuda:2", "only 2"),
        (1, "gpu", "must be"),
        (2, "cuda:0,1", "Dask-CUDA"),
    ],
)
def test_a_device_that_cannot_be_had_is_refused(monkeypatch, count, device, message):
    pretend_gpus(monkeypatch, count)
    with pytest.raises(InputError, match=message):
        placed(device)


def test_several_gpus_are_used_where_dask_cuda_is_installed(monkeypatch):
    pretend_gpus(monkeypatch, 3)
    assert placed("cuda").gpus == (0,) and "only the first GPU" in placed("cuda").reason
    install(monkeypatch, "dask_cuda")
    assert [placed(d).gpus for d in ("cuda", "cuda:2,0,2", "cuda:1")] == [(0, 1, 2), (2, 0), (1,)]


def test_auto_takes_a_gpu_for_a_large_table_that_fits(monkeypatch):
    pretend_gpus(monkeypatch)
    assert [placed("auto", table).kind for table in (SMALL, LARGE, HUGE)] == ["cpu", "cuda", "cpu"]
    assert "the GPU has 16.0 GiB" in placed("auto", HUGE).reason


def test_a_table_that_cannot_fit_is_refused_before_the_folder_is_made(monkeypatch, tmp_path):
    pretend_gpus(monkeypatch)
    with pytest.raises(InputError, match=r"50,000,000 rows .* 48\.8 GiB .* 18\.6 GiB .* has 16\.0 GiB"):
        placed("cuda", HUGE)
    pretend_gpus(monkeypatch, memory=1000)
    with pytest.raises(InputError, match="too large"):
        tune(make_table(), device="cuda", out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_on_a_cluster_the_workers_settle_the_kind_of_device(monkeypatch):
    def on(device, *sizes):
        monkeypatch.setattr(devices, "survey", lambda *_: {i: Node("", n, "") for i, n in enumerate(sizes)})
        return placed(device, scheduler="a cluster")

    pretend_gpus(monkeypatch, 0)
    monkeypatch.setattr(devices, "connect", nullcontext)
    assert on("auto", 8 * GIB, GIB) == Placement("cuda", "on a Dask cluster of 2 worker(s)", (), GIB)
    assert on("cuda", GIB).own_kind == "cpu"
    assert on("auto", 0, 0).kind == on("cpu", GIB, 0).kind == "cpu"
    with pytest.raises(InputError, match="1 of the cluster's 2 workers have a GPU"):
        on("auto", GIB, 0)


@given(st.integers(1, 10**8), st.integers(1, 2000), st.integers(0, 200 * GIB), st.integers(0, 50 * GIB))
def test_more_memory_never_means_fewer_fits_and_the_shares_fit(rows, columns, free, more):
    table = Footprint(rows, columns)
    fits, cache = table.share(free, None)
    assert 1 <= fits <= table.share(free + more, None)[0] <= MOST_FITS
    assert table.share(free, 1)[0] == 1
    if fits > 1 or cache:
        assert table.table + fits * (table.least - table.table) + cache <= free
