"""The linear baseline: logistic, multinomial or linear regression with a ridge penalty.

Everything is learnt from a model's own training rows: the coding of the predictors, and the penalty, which is
chosen on the inner splits that tune XGBoost. No Gram matrix is formed, so a wide table costs no more memory.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from gputune.data import Dataset, Schema
from gputune.engine.setup import Setup
from gputune.resampling import Split

MOST_ROWS, MOST_CELLS = 100_000, 40_000_000  # of one fit; more training rows are sampled
TUNING_SHARE = 0.2  # of those, for the fits that choose the penalty
MOST_SPLITS, ENOUGH_VALIDATION = 5, 2_000  # no further inner split is used after so many splits, or rows
MOST_LEVELS = 100  # of one category; rarer ones are pooled
PENALTIES = 10.0 ** np.arange(5, -2.1, -0.5)  # on the summed loss, so they carry over to more rows
_INTERCEPT_PENALTY = 1e-3  # keeps a class finite that no training row has
_BLOCK_CELLS = 1_000_000


def most_rows(schema: Schema) -> int:
    width = sum(1 + min(len(column.levels), MOST_LEVELS) for column in schema.columns)
    return min(MOST_ROWS, max(MOST_CELLS // width, 1000))


def linear_predictions(setup: Setup) -> tuple[list[np.ndarray], dict[str, np.ndarray]]:
    """float32 predictions on each outer test set from a model of its training set, and on each external
    table from a model of the saved model's training rows."""
    plan, data = setup.plan, setup.data
    with threadpool_limits(1, "blas"):  # sums then do not depend on the machine's cores
        on_folds = [
            _tuned(setup, o.split.train, o.inner).predict(data.x, plan.sets[o.split.test]) for o in plan.outer
        ]
        if not setup.external:
            return on_folds, {}
        final = _tuned(setup, plan.final, plan.inner)
        return on_folds, {
            name: final.predict(table.x, np.arange(len(table.y)), setup.schema)
            for name, table in setup.external.items()
        }


def _tuned(setup: Setup, train: str, inner: Sequence[Split]) -> "Regression":
    data, sets, seed = setup.data, setup.plan.sets, setup.options.seed
    most = most_rows(data.schema)
    fewer, trials, seen = int(most * TUNING_SHARE), [], 0
    for split in inner[:MOST_SPLITS]:
        rows = sets.sample(split.test, fewer, seed)
        model = Regression(data, sets.sample(split.train, fewer, seed))
        trials.append((model, model.sample(rows)))
        if (seen := seen + len(rows)) >= ENOUGH_VALIDATION:
            break
    losses = []
    for penalty in PENALTIES if trials else ():
        losses.append(sum(model.fit(penalty).loss(held_out) for model, held_out in trials))
        if len(losses) > 2 + np.argmin(losses):  # two steps past the best
            break
    return Regression(data, sets.sample(train, most, seed)).fit(PENALTIES[np.argmin(losses)] if losses else 1)


class Coding:
    """Standardised numbers with the mean for a gap, indicators of gaps, and one column for each level."""

    def __init__(self, x: np.ndarray, weight: np.ndarray, schema: Schema) -> None:
        self.schema = schema
        category = np.array([column.kind == "category" for column in schema.columns])
        low, high = np.fmin.reduce(x), np.fmax.reduce(x)
        self.numbers = np.flatnonzero(~category & (low < high))
        self.low, self.high = low[self.numbers], high[self.numbers]
        self.gaps = np.flatnonzero(np.isnan(x).any(axis=0))
        self.levels = {int(i): _commonest(x[:, i]) for i in np.flatnonzero(category)}
        self.width = 1 + len(self.numbers) + len(self.gaps) + sum(map(len, self.levels.values()))
        mass, total, squares = np.zeros((3, self.width))
        for rows in _blocks(len(x), self.width):
            block = self._raw(x[rows], schema)
            absent = np.isnan(block)
            block[absent] = 0
            mass += weight[rows] @ ~absent
            total += weight[rows] @ block
            squares += weight[rows] @ np.square(block, out=block)
        self.mean = total / np.maximum(mass, 1e-300)
        spread = np.sqrt(np.maximum(squares - total * self.mean, 0) / weight.sum())
        # Indicators keep one scale, that of a balanced one, so that a rare level is shrunk the most.
        spread[1 + len(self.numbers) :] = 0.5
        self.scale = 1 / np.where(spread > 1e-6, spread, np.inf)
        self.mean[0], self.scale[0] = 0, 1

    def _raw(self, x: np.ndarray, schema: Schema) -> np.ndarray:
        """The intercept, each number's place in its training range, and the indicators."""
        numbers = np.clip(x.take(self.numbers, axis=1), self.low, self.high).astype(np.float64)
        numbers -= self.low
        numbers /= self.high.astype(np.float64) - self.low
        columns = [np.ones((len(x), 1)), numbers, np.isnan(x[:, self.gaps])]
        for i, codes in self.levels.items():
            theirs = {level: code for code, level in enumerate(schema.columns[i].levels)}
            columns.append(x[:, i, None] == [theirs.get(self.schema.columns[i].levels[c], -1) for c in codes])
        return np.hstack(columns)

    def apply(self, x: np.ndarray, rows: np.ndarray, schema: Schema) -> np.ndarray:
        """`schema` says what the codes of x mean: an external table's are not those of the training table."""
        design = np.empty((len(rows), self.width), np.float32)
        for part in _blocks(len(rows), self.width):
            block = self._raw(x[rows[part]], schema)
            block -= self.mean
            block *= self.scale
            design[part] = block
        design[np.isnan(design)] = 0
        return design


def _commonest(codes: np.ndarray) -> np.ndarray:
    levels, counts = np.unique(codes[~np.isnan(codes)].astype(np.intp), return_counts=True)
    return levels[np.argsort(-counts, kind="stable")[:MOST_LEVELS]]


def _blocks(rows: int, width: int) -> list[slice]:
    step = max(_BLOCK_CELLS // width, 1)
    return [slice(start, start + step) for start in range(0, rows, step)]


@dataclass(frozen=True)
class Sample:
    design: np.ndarray
    target: np.ndarray  # outputs × rows
    weight: np.ndarray


class Regression:
    """A model of some rows. Each fit starts from the one before."""

    def __init__(self, data: Dataset, rows: np.ndarray) -> None:
        self.data, self.task = data, data.schema.task
        weight = np.ones(len(rows)) if data.weight is None else data.weight[rows].astype(np.float64)
        if not weight.any():
            weight = np.ones(len(rows))
        self.unit = weight[weight > 0].mean()
        rows, weight = rows[weight > 0], weight[weight > 0] / self.unit
        self.coding, y = Coding(data.x[rows], weight, data.schema), data.y[rows].astype(np.float64)
        self.centre, self.spread = 0.0, 1.0
        if self.task == "regression":
            self.centre = float(np.average(y, weights=weight))
            self.spread = float(np.average((y - self.centre) ** 2, weights=weight)) ** 0.5 or 1.0
        self.training = Sample(self.coding.apply(data.x, rows, data.schema), self._target(rows), weight)
        self.beta = np.zeros((len(self.training.target), self.coding.width))

    def _target(self, rows: np.ndarray) -> np.ndarray:
        y = self.data.y[rows].astype(np.float64)[None]
        if self.task == "multiclass":
            return (y == np.arange(len(self.data.schema.labels))[:, None]).astype(np.float64)
        return (y - self.centre) / self.spread

    def sample(self, rows: np.ndarray) -> Sample:
        data = self.data
        weight = np.ones(len(rows)) if data.weight is None else data.weight[rows] / self.unit
        return Sample(self.coding.apply(data.x, rows, data.schema), self._target(rows), weight)

    def _forward(self, beta: np.ndarray, design: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The linear predictor, the mean, and the log normaliser of each row."""
        z = (beta.astype(np.float32) @ design.T).astype(np.float64)
        if self.task == "regression":
            return z, z, z[0] ** 2 / 2
        top = z.max(axis=0) if self.task == "multiclass" else np.maximum(z[0], 0)
        odds = np.exp(z - top)
        total = odds.sum(axis=0) if self.task == "multiclass" else odds[0] + np.exp(-top)
        return z, odds / total, top + np.log(total)

    def _loss(self, beta: np.ndarray, sample: Sample) -> tuple[float, np.ndarray]:
        z, mean, normaliser = self._forward(beta, sample.design)
        return float(sample.weight @ (normaliser - (sample.target * z).sum(axis=0))), mean

    def loss(self, sample: Sample) -> float:
        """The summed negative log likelihood, up to a constant."""
        return self._loss(self.beta, sample)[0]

    def fit(self, penalty: float) -> "Regression":
        train, rows = self.training, len(self.training.weight)
        ridge = np.r_[_INTERCEPT_PENALTY, np.full(self.coding.width - 1, penalty)]
        step = 1 / np.sqrt((1 if self.task == "regression" else 0.15) * rows + ridge)  # evens the curvature

        def objective(theta: np.ndarray) -> tuple[float, np.ndarray]:
            beta = theta.reshape(self.beta.shape) * step
            loss, mean = self._loss(beta, train)
            slope = ((mean - train.target) * train.weight).astype(np.float32) @ train.design + ridge * beta
            return loss + float((ridge * beta**2).sum()) / 2, (slope * step).ravel()

        # In these units a gradient of 1 is about one standard error of a coefficient.
        limits = {"gtol": 0.01, "ftol": 0, "maxiter": 300}
        found = minimize(objective, (self.beta / step).ravel(), jac=True, method="L-BFGS-B", options=limits)
        self.beta = found.x.reshape(self.beta.shape) * step
        return self

    def predict(self, x: np.ndarray, rows: np.ndarray, schema: Schema | None = None) -> np.ndarray:
        designs = (
            self.coding.apply(x, rows[part], schema or self.data.schema)
            for part in _blocks(len(rows), self.coding.width)
        )
        mean = np.hstack([self._forward(self.beta, design)[1] for design in designs])
        p = (mean * self.spread + self.centre).astype(np.float32)
        return np.ascontiguousarray(p.T) if self.task == "multiclass" else p[0]
