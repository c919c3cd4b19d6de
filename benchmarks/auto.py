"""`--method auto` beside Optuna's TPE, FLAML and XGBoost's defaults, on rows that no tuner saw."""

import argparse
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean, geometric_mean

import numpy as np

import gputune
from benchmarks import search_peers
from benchmarks.tables import Table, add_data_option, load
from benchmarks.timing import print_header, print_row, timed

# `auto` was developed on the first half, and met the second only when it was finished.
HALVES = {
    "developed on": ["mi_admissions", "adult", "magic", "cohort", "diamonds"],
    "held out": ["breast_rotterdam", "cardiotocography", "bank_marketing", "cdc_diabetes"],
}
SIMULATED = {"simulated": ["cohort", "continuous", "categorical", "classes", "amounts"]}
SMALL = 5000  # tables of fewer rows are noisy, so they get all the seeds
SHARES = (0.03, 0.05, 0.1, 0.25, 0.5)  # of its time, at which TPE's best so far is refitted for the plot
HEADER = (
    "Table",
    "TPE, s",
    "auto, s",
    "Speed-up",
    "auto",
    "auto at ¼ of TPE's time",
    "FLAML at 5× auto's time",
    "Defaults",
    "ICI, auto / TPE",
)


@dataclass(frozen=True)
class Outcome:
    """Losses are held-out losses relative to TPE's: 0.01 is 1% worse."""

    tpe_seconds: float
    seconds: float
    auto: float
    quarter: float
    flaml: float
    defaults: float
    ici: tuple[float, float]
    tpe_curve: tuple[float, ...]


def ours(train: Table, seed: int, device: str, **options: float) -> tuple[float, Callable[..., np.ndarray]]:
    seconds, run = timed(
        gputune.tune, train.frame, **train.options, assess="none", seed=seed, device=device, **options
    )
    return seconds, run.predict


def contest(train: Table, test: Table, seed: int, trials: int, device: str) -> Outcome:
    searching, found = timed(search_peers.tpe, train, seed, trials, device=device)
    refitting, predict = timed(search_peers.refit, train, *found[-1][1:], device)
    tpe_seconds, tpe = searching + refitting, predict(test.x)

    def gap(predict: Callable[..., np.ndarray]) -> float:
        return test.loss(predict(test.x)) / test.loss(tpe) - 1

    seconds, auto = ours(train, seed, device)
    quarter = ours(train, seed, device, time_limit=tpe_seconds / 4)[1]
    flaml = search_peers.flaml(train, seed, 5 * seconds, device)
    ici = (np.nan, np.nan)
    if train.task == "binary":
        ici = tuple(gputune.metrics.calibration(test.y, p).ici for p in (auto(test.x), tpe))
    bests = [max(sum(f[0] <= share * searching for f in found) - 1, 0) for share in SHARES]
    gaps = {i: gap(search_peers.refit(train, *found[i][1:], device)) for i in set(bests)}
    defaults = gap(search_peers.refit(train, {}, 100, device))
    return Outcome(
        tpe_seconds,
        seconds,
        gap(auto),
        gap(quarter),
        gap(flaml),
        defaults,
        ici,
        tuple(gaps[i] for i in bests),
    )


def mean(outcomes: Sequence[Outcome]) -> Outcome:
    """Geometric for times."""
    times = [geometric_mean(getattr(o, name) for o in outcomes) for name in ("tpe_seconds", "seconds")]
    gaps = [fmean(getattr(o, name) for o in outcomes) for name in ("auto", "quarter", "flaml", "defaults")]
    vectors = [
        tuple(np.nanmean([getattr(o, name) for o in outcomes], axis=0)) for name in ("ici", "tpe_curve")
    ]
    return Outcome(*times, *gaps, *vectors)


def show(name: str, o: Outcome) -> None:
    gaps = (f"{gap:+.2%}" for gap in (o.auto, o.quarter, o.flaml, o.defaults))
    ici = "" if np.isnan(o.ici[0]) else f"{o.ici[0]:.3f} / {o.ici[1]:.3f}"
    print_row(name, o.tpe_seconds, o.seconds, f"{o.tpe_seconds / o.seconds:.1f}×", *gaps, ici)


def plot(o: Outcome, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((6, 3.4), layout="constrained")
    axes, share = figure.subplots(), o.seconds / o.tpe_seconds
    axes.plot([*SHARES, 1], 100 * np.array([*o.tpe_curve, 0]), "s--", color="#555555", label="Optuna TPE")
    axes.plot([5 * share], [100 * o.flaml], "^", color="#D55E00", label="FLAML")
    axes.plot([share, 0.25], [100 * o.auto, 100 * o.quarter], "o-", color="#0072B2", label="gputune auto")
    axes.set(xscale="log", xlabel="Time, as a share of 100 TPE trials", ylabel="Held-out loss above TPE's, %")
    axes.set_xticks([*SHARES, 1], [f"{s:.0%}" for s in (*SHARES, 1)])
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, metadata={"Date": None})


def large(rows: int, device: str) -> None:
    train, test = load("cohort", rows=rows), load("cohort", rows=rows, seed=1)
    seconds, auto = ours(train, 0, device)

    def tpe() -> search_peers.Predict:
        return search_peers.refit(
            train, *search_peers.tpe(train, 0, 100, 5 * seconds, device)[-1][1:], device
        )

    print_header(f"Simulated cohort, {rows:,} rows", "Seconds", "Held-out log loss")
    print_row("auto", seconds, f"{test.loss(auto(test.x)):.5f}")
    for name, tune in (("TPE", tpe), ("FLAML", lambda: search_peers.flaml(train, 0, 5 * seconds, device))):
        taken, predict = timed(tune)
        print_row(name, taken, f"{test.loss(predict(test.x)):.5f}")


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--rows", type=int, default=30_000, help="the most training rows")
    parser.add_argument("--seeds", type=int, default=2, help="for small tables; the others get one")
    parser.add_argument(
        "--large", type=int, default=300_000, help="rows of the large cohort; 0 leaves it out"
    )
    parser.add_argument("--only", help="some of the tables, as A,B")
    parser.add_argument("--plot", type=Path, help="an SVG file for loss against time")
    args = parser.parse_args(argv)
    warnings.filterwarnings("ignore", "Column .* not seen in training|Mean of empty slice")
    halves = {"simulated": ["continuous"]} if args.quick else HALVES if args.data else SIMULATED
    rows, trials = (200, 2) if args.quick else (args.rows, 100)
    print_header(*HEADER)
    every = []
    for half, names in halves.items():
        results = []
        for name in [n for n in names if not args.only or n in args.only.split(",")]:
            outcomes = []
            for seed in range(1, 2 if args.quick else args.seeds + 1):
                table = load(name, args.data, 4 * rows, seed)
                cut = min(rows, int(0.7 * len(table.y)))
                outcomes.append(contest(table[:cut], table[cut:], seed, trials, args.device))
                if cut >= SMALL:
                    break
            results.append(mean(outcomes))
            show(f"{name} ({cut:,}{f', {len(outcomes)} seeds' * (len(outcomes) > 1)})", results[-1])
        if results:
            show(f"**Mean, {half}**", replace(mean(results), ici=(np.nan, np.nan)))
        every += results
    if every:
        show("**Mean, all**", replace(mean(every), ici=(np.nan, np.nan)))
    if args.plot:
        plot(mean(every), args.plot)
    if args.large and not args.quick:
        large(args.large, args.device)


if __name__ == "__main__":
    main()
