"""Makes the plan that the options ask for, and refuses one that cannot work."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from gputune.data import Dataset
from gputune.errors import InputError
from gputune.options import Options
from gputune.resampling import schemes
from gputune.resampling.plan import Outer, Plan, RowSets, Split
from gputune.resampling.schemes import Pair

DEFAULT_INNER = 5
SUBSAMPLE_PARTS = 5  # a random split holds out one part in five
HOLDOUT_PARTS = 10
MAX_FOLDS = 200
NAMES = {"kfold": "folds", "subsample": "random 80:20 splits", "bootstrap": "bootstrap samples"}


def make_plan(
    data: Dataset, options: Options, *, tunes: bool = True, refit: bool = True, both_classes: bool = False
) -> Plan:
    """`tunes` is false for a single fixed candidate. Without `refit`, a holdout's models are those of its
    training part. `both_classes` says that the metric needs events and non-events in every scored part."""
    _check_options(data, options, tunes)
    planner = _Planner(data, options, both_classes)
    if options.assess == "holdout":
        return planner.holdout(refit)
    return planner.tuning_only() if options.assess == "none" else planner.nested()


def _check_options(data: Dataset, options: Options, tunes: bool) -> None:
    ordered = "--time" if data.time is not None else "--folds" if data.folds is not None else None
    if data.time is not None and data.folds is not None:
        raise InputError("--time and --folds both say how to split the rows. Use one of them.")
    if ordered and (options.repeats > 1 or options.resampling != "kfold"):
        raise InputError(
            f"{ordered} fixes the outer splits, so --repeats and --resampling cannot go with it."
        )
    if data.time is not None and options.inner_resampling != "kfold":
        raise InputError("--time trains on earlier rows only, so --inner-resampling cannot go with it.")
    if options.resampling == "bootstrap" and options.assess == "nested" and tunes:
        raise InputError(
            "An outer bootstrap cannot surround inner tuning: copies of a row would fall on both sides of an "
            "inner split. Use --resampling subsample, or --inner-resampling bootstrap."
        )
    if options.splitter is not None and options.assess != "none":
        raise InputError("A splitter gives only the tuning's folds: use assess='none', or a folds column.")
    folds = max(options.outer, options.inner or 0, 0 if data.folds is None else int(data.folds.max()) + 1)
    if folds > MAX_FOLDS:
        raise InputError(f"The plan has {folds:,} folds, and the limit is {MAX_FOLDS}.")
    if data.folds is not None:
        if data.folds.max() < (2 if options.assess == "holdout" else 1):
            raise InputError(
                f"--folds has only {data.folds.max() + 1} distinct values, too few for this plan."
            )
        if data.group is not None and np.any(data.folds != _fold_of_group(data.group, data.folds)):
            raise InputError(
                "--folds puts rows of one --group in different folds. Keep each group in one fold."
            )


def _fold_of_group(group: np.ndarray, folds: np.ndarray) -> np.ndarray:
    fold = np.zeros(int(group.max()) + 1, folds.dtype)
    fold[group] = folds
    return fold[group]


class _Planner:
    def __init__(self, data: Dataset, options: Options, both_classes: bool) -> None:
        self.data, self.options, self.both_classes = data, options, both_classes
        self.rows = np.arange(len(data.y))
        self.sets = RowSets(len(self.rows))
        self.everything = self.sets.add(self.rows)
        self.inner_scheme = options.inner_resampling
        if options.assess == "none" and self.inner_scheme == "kfold":
            self.inner_scheme = options.resampling
        self.inner_count = options.inner or DEFAULT_INNER
        self.independent = options.inner is not None or self.inner_scheme != "kfold"

    def tuning_only(self) -> Plan:
        if self.options.splitter is not None:
            inner = self._splits(self._users_splits(self.options.splitter))
        elif self.data.folds is not None and not self.independent:
            inner = self._splits(self._kfold(self.rows, self.data.folds))
        else:
            inner = sum((self._afresh(self.rows, repeat) for repeat in range(self.options.repeats)), ())
        return self._plan([], inner, f"tuning only, on {len(inner)} {NAMES[self.inner_scheme]}")

    def nested(self) -> Plan:
        if self.data.time is not None:
            outer, inner = self._forward(self.options.outer + 2, self.options.outer)
        elif self.options.resampling == "kfold":
            outer, inner = self._nested_folds()
        else:
            count, scheme = self.options.outer * self.options.repeats, self.options.resampling
            pairs = enumerate(self._draw(self.rows, scheme, count, np.random.default_rng(self.options.seed)))
            tuned = scheme != "bootstrap"
            outer = [Outer(i, 0, self._split(p), self._afresh(p[0]) if tuned else ()) for i, p in pairs]
            inner = self._afresh(self.rows)
        counts = "–".join(map(str, sorted({len(outer[0].inner), len(outer[-1].inner)})))
        text = f"{len(outer) // self.options.repeats} outer {NAMES[self.options.resampling]}"
        return self._plan(outer, inner, f"{text}, each tuned on {counts} inner {NAMES[self.inner_scheme]}")

    def _nested_folds(self) -> tuple[list[Outer], tuple[Split, ...]]:
        outer, count = [], 0
        for repeat in range(self.options.repeats):
            part = self.data.folds
            if part is None:
                rng = np.random.default_rng([self.options.seed, repeat])
                part = self._deal(self.rows, self.options.outer, rng, "--outer")
            count = int(part.max()) + 1
            self.independent |= count < 3
            for fold, pair in enumerate(self._kfold(self.rows, part)):
                # In this order folds i and j tend to need their common fit at the same step of a race.
                others = sorted(set(range(count)) - {fold}, key=lambda j: (fold + j) % count)
                shared = (schemes.leave_out(self.rows, part, j, fold) for j in others)
                inner = self._afresh(pair[0]) if self.independent else self._splits(shared)
                outer.append(Outer(repeat, fold, self._split(pair), inner))
        return outer, self._afresh(self.rows) if self.independent else tuple(o.split for o in outer[:count])

    def _forward(self, blocks: int, scored: int) -> tuple[list[Outer], tuple[Split, ...]]:
        """The last `scored` blocks are the outer folds. Each is tuned on the blocks before it."""
        assert self.data.time is not None
        block = schemes.time_blocks(self.data.time, blocks)
        first = 1 if scored > 1 else blocks - 2

        def tuning(train: np.ndarray, end: int) -> tuple[Split, ...]:
            if self.independent:
                return self._afresh(train)
            # Latest first, so that a race starts on the split that is most like the refit.
            return self._splits(
                schemes.forward(self.data, train, block[train], b) for b in range(first, end)[::-1]
            )

        outer = []
        for fold, b in enumerate(range(blocks - scored, blocks)):
            pair = schemes.forward(self.data, self.rows, block, b)
            outer.append(Outer(0, fold, self._split(pair), tuning(pair[0], b)))
        return outer, tuning(self.rows, blocks)

    def holdout(self, refit: bool) -> Plan:
        if self.data.time is not None:
            outer = self._forward(HOLDOUT_PARTS, 1)[0]
        else:
            outer = [self._holdout_split(repeat) for repeat in range(self.options.repeats)]
        if not refit and not self.independent:
            outer = [Outer(o.repeat, o.fold, Split(o.inner[0].train, o.split.test), o.inner) for o in outer]
        text = "an 80:10:10 split into training, validation and test rows"
        if self.data.folds is not None:
            text = "the last fold as test rows, and the one before it as validation rows"
        if self.independent:
            text = f"held-out test rows, tuned on {self.inner_count} {NAMES[self.inner_scheme]} of the rest"
        return self._plan(outer, outer[0].inner, text, None if refit else outer[0].split.train)

    def _holdout_split(self, repeat: int) -> Outer:
        if self.data.folds is not None:
            part = self.data.folds.max() - self.data.folds
        else:
            rng = np.random.default_rng([self.options.seed, repeat])
            part = self._deal(self.rows, HOLDOUT_PARTS, rng, "", least=3)
        pair = schemes.leave_out(self.rows, part, 0)
        validation = [schemes.leave_out(self.rows, part, 1, 0)]
        inner = self._afresh(pair[0]) if self.independent else self._splits(validation)
        return Outer(repeat, 0, self._split(pair), inner)

    def _afresh(self, rows: np.ndarray, repeat: int = 0) -> tuple[Split, ...]:
        """Inner splits of some rows, made with no regard to any other row."""
        if self.data.time is not None:
            block = schemes.time_blocks(self.data.time[rows], self.inner_count + 1)
            return self._splits(
                schemes.forward(self.data, rows, block, b) for b in range(self.inner_count, 0, -1)
            )
        rng = np.random.default_rng([self.options.seed, repeat, 1])
        return self._splits(self._draw(rows, self.inner_scheme, self.inner_count, rng))

    def _draw(self, rows: np.ndarray, scheme: str, count: int, rng: np.random.Generator) -> Iterator[Pair]:
        if scheme == "bootstrap":
            unit = self._units(rows, SUBSAMPLE_PARTS)
            return (schemes.bootstrap(rows, unit, rng) for _ in range(count))
        if scheme == "subsample" or count == 1:
            parts = (self._deal(rows, SUBSAMPLE_PARTS, rng, "", least=2) for _ in range(count))
            return (schemes.leave_out(rows, part, 0) for part in parts)
        return self._kfold(rows, self._deal(rows, count, rng, "--inner"))

    def _units(self, rows: np.ndarray, parts: int) -> np.ndarray:
        """The user's own folds stay whole in inner splits too, where there are enough of them."""
        if self.data.folds is not None:
            folds, unit = np.unique(self.data.folds[rows], return_inverse=True)
            if len(folds) >= parts:
                return unit
        return schemes.units(self.data, rows)

    def _deal(
        self, rows: np.ndarray, parts: int, rng: np.random.Generator, flag: str, least: int = 0
    ) -> np.ndarray:
        unit = self._units(rows, parts)
        kind = "row" if self.data.group is None else "group"
        count, holder = int(unit.max()) + 1, "There are"
        if self.data.schema.task != "regression" and self.data.folds is None:
            labels, y = self.data.schema.labels, self.data.y[rows].astype(np.intp)
            held = y if kind == "row" else np.unique(unit * len(labels) + y) % len(labels)
            counts = np.bincount(held, minlength=len(labels))
            count, holder = int(counts.min()), f"Class {labels[int(counts.argmin())]!r} has"
        if count < (least or parts):
            within = f"{len(rows):,} rows" + (" of a training set" if len(rows) < len(self.rows) else "")
            works = flag and count >= (3 if flag == "--outer" else 2)
            advice = f"Use {flag} {count} or fewer." if works else "Merge rare classes, or bring more rows."
            need = f"{parts} folds" if flag else "this split"
            raise InputError(f"{holder} {count} {kind}(s) in the {within}, too few for {need}. {advice}")
        return schemes.deal(self.data, rows, unit, parts, rng)

    @staticmethod
    def _kfold(rows: np.ndarray, part: np.ndarray) -> Iterator[Pair]:
        return (schemes.leave_out(rows, part, fold) for fold in range(int(part.max()) + 1))

    def _users_splits(self, splitter: Any) -> Iterator[Pair]:
        if hasattr(splitter, "split"):
            grouped = {} if self.data.group is None else {"groups": self.data.group}
            return iter(splitter.split(self.data.x, self.data.y, **grouped))
        return ((self._kept(train), self._kept(test)) for train, test in splitter)

    def _kept(self, listed: Any) -> np.ndarray:
        """Listed rows are numbered as in the user's table, which may also hold rows with no outcome."""
        source, listed = self.data.rows, np.asarray(listed)
        listed = np.flatnonzero(listed) if listed.dtype == bool else listed
        if len(outside := listed[(listed < 0) | (listed > source[-1])]):
            raise InputError(
                f"A split lists row {outside[0]}, but the last row with an outcome is {source[-1]}."
            )
        return np.searchsorted(source, listed[np.isin(listed, source)])

    def _splits(self, pairs: Iterable[Pair]) -> tuple[Split, ...]:
        return tuple(self._split(pair, tunes=True) for pair in pairs)

    def _split(self, pair: Pair, tunes: bool = False) -> Split:
        train, test = pair
        if not len(train) and self.data.time is not None and self.data.group is not None:
            raise InputError(
                "A block of --time has no rows to train on, since every earlier --group appears again in "
                "it or in its test block. Use one of --time and --group, or fewer folds."
            )
        if not len(train) or not len(test):
            raise InputError("A split has no rows to train on or none to score. Use fewer folds.")
        if self.data.schema.task != "regression":
            for name, rows in [("training set", train), ("scored fold", test)][
                : 1 + (tunes and self.both_classes)
            ]:
                y = self.data.y[rows]
                if y.min() == y.max():
                    label = self.data.schema.labels[int(y[0])]
                    raise InputError(
                        f"A {name} of {len(rows):,} rows holds only class {label!r}. Use fewer folds."
                    )
        return Split(self.sets.add(train), self.sets.add(test))

    def _plan(
        self, outer: list[Outer], inner: tuple[Split, ...], text: str, final: str | None = None
    ) -> Plan:
        data, options = self.data, self.options
        if not inner:
            raise InputError("The splitter gave no splits.")
        notes = {
            "forward in time": data.time is not None,
            "as given": data.folds is not None or options.splitter is not None,
            "stratified": data.schema.task != "regression",
            "at random": True,
        }
        how = [next(note for note, holds in notes.items() if holds)]
        how += ["groups kept whole"] * (data.group is not None)
        how += [f"repeated {options.repeats} times"] * (options.repeats > 1)
        return Plan(self.sets, tuple(outer), inner, final or self.everything, f"{text} ({', '.join(how)})")
