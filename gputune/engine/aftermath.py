"""Rough costs of what follows the last fit. A time limit sets them aside, and `--dry-run` adds them."""

from dataclasses import dataclass

from gputune.engine.setup import Setup


@dataclass(frozen=True)
class Aftermath:
    """In seconds."""

    results: float
    intervals: float  # the bootstrap, and the linear baseline
    defaults: float  # XGBoost's defaults as a baseline, which train beside the searches
    drawing: float

    @property
    def report(self) -> float:
        return self.intervals + self.defaults + self.drawing


def aftermath(setup: Setup) -> Aftermath:
    rows = sum(setup.plan.sets.size(outer.split.test) for outer in setup.plan.outer)
    rows = (rows + sum(len(table.y) for table in setup.external.values())) * len(setup.methods)
    cells = rows * setup.data.x.shape[1]
    return Aftermath(0.05 + 2e-6 * rows, 0.3 + 3e-5 * min(rows, 500_000), 5e-7 * cells, 2 + 3e-6 * rows)
