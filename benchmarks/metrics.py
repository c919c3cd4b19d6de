"""The AUC, the calibration indices and the bootstrap, beside the usual tools, on simulated predictions."""

import argparse
import tracemalloc
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from benchmarks.timing import fastest, print_header, print_row
from gputune import metrics
from gputune.arrays import Array, to_host

REPLICATES, TIMED_REPLICATES = 200, 10


class Row(NamedTuple):
    job: str
    rows: int
    ours: float
    peer: str
    theirs: float
    target: float


def simulate(rows: int, vectors: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """About 15% events and an AUC near 0.8, with float32 predictions as XGBoost gives them."""
    rng = np.random.default_rng(0)
    odds = 1.3 * rng.standard_normal(rows, np.float32) - 2.2
    y = (odds + rng.logistic(size=rows) > 0).astype(np.float32)
    return y, 1 / (1 + np.exp(-odds - 0.3 * rng.standard_normal((vectors, rows), np.float32)))


def timed(job: Callable[[], Any], runs: int) -> tuple[float, np.ndarray]:
    """The shortest time of several runs, and the result, whose copy to the host waits for a GPU."""
    return fastest(runs, lambda: to_host(job()))


def race(ours: Callable[[], Any], theirs: Callable[[], Any], runs: int, within: float) -> tuple[float, float]:
    (our_time, found), (their_time, expected) = timed(ours, runs), timed(theirs, runs)
    np.testing.assert_allclose(found, expected, atol=within)
    return our_time, their_time


def usual_indices(y: np.ndarray, p: np.ndarray) -> list[float]:
    from sklearn.metrics import roc_auc_score
    from skmisc.loess import loess

    smoother = loess(p.astype(np.float64), y.astype(np.float64))
    smoother.fit()
    gaps = np.abs(smoother.outputs.fitted_values - p)
    return [roc_auc_score(y, p), gaps.mean(), *np.quantile(gaps, [0.5, 0.9]), gaps.max()]


def our_indices(y: Array, p: Array) -> list[float]:
    curve = metrics.calibration(y, p)
    return [metrics.auc(y, p), curve.ici, curve.e50, curve.e90, curve.emax]


def on_cpu(rows: int) -> Iterator[Row]:
    from sklearn.metrics import roc_auc_score

    y, (p,) = simulate(rows)
    ours, theirs = race(
        lambda: metrics.auc(y, p), lambda: roc_auc_score(y, p), 50 if rows < 10_000 else 5, 1e-9
    )
    yield Row("AUC", rows, ours, "`roc_auc_score`", theirs, 1 if rows < 10_000 else 10)
    if rows < 10_000:
        return
    ours, theirs = race(lambda: our_indices(y, p), lambda: usual_indices(y, p), 3, 1e-3)
    yield Row("AUC and four indices", rows, ours, "that and `skmisc.loess`", theirs, 3)
    rng = np.random.default_rng(1)
    draws = (rng.integers(rows, size=rows) for _ in range(TIMED_REPLICATES))
    theirs = timed(lambda: [usual_indices(y[drawn], p[drawn]) for drawn in draws], 1)[0]
    ours = bootstrap_seconds(y, p, REPLICATES)
    peer = f"a loop over those, scaled from {TIMED_REPLICATES} replicates"
    yield Row(f"{REPLICATES} replicates", rows, ours, peer, theirs * REPLICATES / TIMED_REPLICATES, 10)


def bootstrap_seconds(y: Array, p: Array, replicates: int) -> float:
    return timed(lambda: metrics.bootstrap(y, p, replicates=replicates)["ici"].high, 2)[0]


def bootstrap_megabytes(rows: int, replicates: int) -> float:
    y, (p,) = simulate(rows)
    tracemalloc.start()
    metrics.bootstrap(y, p, replicates=replicates)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def plain_cupy_auc(y: Array, batch: Array) -> Array:
    """Two sorts and two searches for each vector, with no wait between vectors."""
    import cupy

    events, others = cupy.flatnonzero(y), cupy.flatnonzero(y == 0)
    wins = []
    for p in batch:
        high, low = cupy.sort(p[events]), cupy.sort(p[others])
        wins.append((cupy.searchsorted(low, high) + cupy.searchsorted(low, high, "right")).sum())
    return cupy.stack(wins) / (2 * len(events) * len(others))


def on_gpu(rows: int) -> Iterator[Row]:
    import cupy
    import torch
    from torchmetrics.functional.classification import binary_auroc

    y, batch = map(cupy.asarray, simulate(rows, 64))
    target, tensors = torch.from_dlpack(y).long(), torch.from_dlpack(batch)
    peers = {
        "plain CuPy": lambda: plain_cupy_auc(y, batch),
        "`torchmetrics`": lambda: torch.stack(
            [binary_auroc(p, target, validate_args=False) for p in tensors]
        ).cpu(),
    }
    for name, peer in peers.items():
        ours, theirs = race(lambda: metrics.auc(y, batch), peer, 5, 1e-4)
        yield Row("AUC of 64 vectors", rows, ours, name, theirs, 2)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--quick", action="store_true", help="a smoke run of a few seconds")
    options = parser.parse_args(argv)
    sizes = [1000, 20_000] if options.quick else [1000, 250_000, 2_500_000]
    print_header("Job", "Rows", "gputune, ms", "Peer", "Peer, ms", "Speed-up", "Target")
    for rows in sizes:
        for row in (on_cpu if options.device == "cpu" else on_gpu)(rows):
            ours, theirs, ratio = f"{1e3 * row.ours:,.2f}", f"{1e3 * row.theirs:,.2f}", row.theirs / row.ours
            print_row(row.job, f"{rows:,}", ours, row.peer, theirs, f"{ratio:.1f}×", f"{row.target}×")
    if options.device == "cpu":
        few, many = (bootstrap_megabytes(sizes[-1], count) for count in (20, REPLICATES))
        print(
            f"\nAt {sizes[-1]:,} rows, 20 replicates peak at {few:.0f} MB and {REPLICATES} at {many:.0f} MB."
        )
    else:
        import cupy

        y, (p,) = map(cupy.asarray, simulate(sizes[-1]))
        print(
            f"\n1,000 replicates of {sizes[-1]:,} rows: {bootstrap_seconds(y, p, 1000):.2f} s (target: 2 s)."
        )


if __name__ == "__main__":
    main()
