"""The measures of a run, from its held-out predictions."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from gputune import metrics
from gputune.metrics import Predictions
from gputune.results.measures import COMPARED, estimates_json
from gputune.results.predictions import as_predictions
from gputune.results.run import Run


@dataclass(frozen=True)
class Assessor:
    """Gives each part of the summary as JSON."""

    run: Run
    replicates: int | None  # 0 leaves out the bootstrap; None suits the number to the rows
    seed: int
    device: str

    def _assess(self, predictions: Predictions, replicates: int | None) -> dict[str, Any]:
        return estimates_json(
            metrics.assess(predictions, replicates=replicates, seed=self.seed, device=self.device)
        )

    def internal(self, method: str | None = None) -> dict[str, Any]:
        return self._assess(self.run.scored(method), self.replicates) if self.run.summary["outer"] else {}

    def external(self, method: str | None = None) -> dict[str, Any]:
        names = self.run.summary["data"]["external"]
        return {name: self._assess(self.run.scored(method, name), self.replicates) for name in names}

    def classes(self, external: str | None = None) -> dict[str, Any]:
        if self.run.schema.task != "multiclass" or not (external or self.run.summary["outer"]):
            return {}
        each = metrics.assess_classes(
            self.run.scored(None, external), replicates=self.replicates, seed=self.seed
        )
        return {str(label): estimates_json(e) for label, e in zip(self.run.schema.labels, each, strict=True)}

    def subgroups(self, external: str | None = None) -> list[dict[str, Any]]:
        rows, schema = self.run.rows(None, external), self.run.schema
        if "subgroup" not in rows or rows["subgroup"].isna().all():
            return []
        share, found = 0.0 if external else self.run.summary["plan"]["test_share"], []
        for level, part in rows.groupby("subgroup", observed=True, dropna=False):
            once = part.drop_duplicates("row")
            found.append({
                "level": level if isinstance(level, str) else None,
                "rows": len(once),
                "events": int(once["outcome"].sum()) if schema.task == "binary" else None,
                "assessment": self._assess(as_predictions(part, schema, share), self.replicates),
            })  # fmt: skip
        return found

    def differences(
        self, method: str | None, other: str, external: str | None = None, keys: Sequence[str] = ()
    ) -> dict[str, Any]:
        """The first method's measures less the other's, on the same rows."""
        if not (external or self.run.summary["outer"]):
            return {}
        a, b = self.run.scored(method, external), self.run.scored(other, external)
        keys = keys or COMPARED[self.run.schema.task]
        return {key: asdict(metrics.difference(a, b, key, seed=self.seed)) for key in keys}

    def against(self, methods: Sequence[str], other: str, external: str | None = None) -> dict[str, Any]:
        """Each method's paired test against one, on the task's main measure, with Holm's adjustment."""
        key = COMPARED[self.run.schema.task][0]
        found = {m: self.differences(m, other, external, [key]) for m in methods if m != other}
        tests = {m: {"measure": key, **d[key], "p_holm": None} for m, d in found.items() if d}
        defined = [test for test in tests.values() if test["p_value"] is not None]
        for test, adjusted in zip(defined, metrics.holm([test["p_value"] for test in defined]), strict=True):
            test["p_holm"] = adjusted
        return tests
