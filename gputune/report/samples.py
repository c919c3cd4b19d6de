"""The sets of unseen rows that a run was assessed on: the outer test rows, and each external table."""

from dataclasses import dataclass

from gputune.engine.setup import DEFAULT
from gputune.results.measures import Json


@dataclass(frozen=True)
class Sample:
    title: str
    external: str | None
    suffix: str  # ends the names of its figures
    assessments: dict[str, Json]  # of the saved model's method, and then of what it is set beside
    differences: dict[str, Json]  # from each of those others, by measure
    classes: Json
    subgroups: list[Json]

    @property
    def assessment(self) -> Json:
        return next(iter(self.assessments.values()))

    @property
    def resampled(self) -> bool:
        """Whether the run made its bootstrap intervals."""
        return any(self.assessment.get(key, {}).get("low") is not None for key in ("ici", "r2"))


def samples_of(summary: Json) -> list[Sample]:
    scheme = "Nested resampling" if summary["options"]["assess"] == "nested" else "Held-out test rows"
    internal = [_sample(summary, scheme, None, "")] if summary["outer"] else []
    return internal + [
        _sample(summary, f"External: {name}", name, f"-external-{i}")
        for i, name in enumerate(summary["external"], 1)
    ]


def _sample(summary: Json, title: str, external: str | None, suffix: str) -> Sample:
    def pick(found: Json, inside: str, outside: str) -> Json:
        return found[inside] if external is None else found[outside][external]

    best = summary["method"]
    assessments = {best: pick(summary, "assessment", "external")}
    differences: dict[str, Json] = {}
    if "methods" in summary and best != DEFAULT:
        assessments[DEFAULT] = pick(summary["methods"][DEFAULT], "test", "external")
        if test := paired_tests(summary["methods"][best], external)["against_default"]:
            differences[DEFAULT] = {test["measure"]: test}
    for name, baseline in summary["baselines"].items():
        assessments[name] = pick(baseline, "assessment", "external")
        differences[name] = pick(baseline, "differences", "external_differences")
    classes = pick(summary, "classes", "external_classes")
    subgroups = summary["subgroups"] if external is None else summary["external_subgroups"][external]
    return Sample(title, external, suffix, assessments, differences, classes, subgroups)


def paired_tests(method: Json, external: str | None) -> Json:
    """What holds a compared method's `against_default` and `against_best`."""
    return method if external is None else method["external_tests"][external]


def model_name(method: str, summary: Json) -> str:
    linear = "Ridge regression" if summary["task"] == "regression" else "Penalised logistic"
    return {DEFAULT: "XGBoost defaults", "linear": linear}.get(method, "Tuned XGBoost")
