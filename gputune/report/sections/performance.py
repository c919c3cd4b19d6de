"""Tables of the measures: beside the baselines, by class and by subgroup."""

from gputune.data.profiles import SMALLEST_CELL
from gputune.data.wording import counted
from gputune.report.blocks import Blocks, Cell, Chart, Charts, Heading, Table, estimate
from gputune.report.figures import ranks
from gputune.report.samples import Sample, model_name
from gputune.results.measures import HEADLINE, MEASURES, Json, number, p_value

MOST_SUBGROUPS = 30
_BY_CLASS = ("auc", "pr_auc", "ici", "calibration_slope", "observed_expected")
_BY_SUBGROUP = {
    "binary": ("auc", "ici", "calibration_slope", "observed_expected"),
    "multiclass": ("logloss", "auc", "accuracy"),
    "regression": ("rmse", "mae", "r2", "calibration_slope"),
}
_INDICES = (
    "ICI, E50, E90 and Emax are the mean, median, 90th percentile and largest distance between a predicted risk "
    "and the calibration curve. The ideal intercept is 0, and the ideal slope 1."
)
_READING = {
    "binary": _INDICES,
    "multiclass": "AUC and ICI are means over the classes, each against the rest.",
    "regression": "RMSE and MAE are in the outcome's units. The ideal calibration slope is 1.",
}


def blocks(summary: Json, samples: list[Sample]) -> Blocks:
    if samples:
        yield f"Each figure comes from rows that its model never saw, with a 95% interval. {_READING[summary['task']]}"
    for sample in samples:
        yield Heading(sample.title)
        models = sample.assessments
        rows = [
            [name, *(estimate(found.get(key)) for found in models.values())]
            for key, name in MEASURES.items()
            if key in sample.assessment
        ]
        header = ["Measure", *(model_name(method, summary) for method in models)]
        yield Table("Measures", header, rows, _threshold_note(summary, sample))
        if any(sample.differences.values()):
            yield _differences(summary, sample)
        if sample.classes:
            rows = [[label, *(estimate(e[key]) for key in _BY_CLASS)] for label, e in sample.classes.items()]
            yield Table("Each class against the rest", ["Class", *(MEASURES[k] for k in _BY_CLASS)], rows)


def _threshold_note(summary: Json, sample: Sample) -> str:
    if "sensitivity" not in sample.assessment:
        return ""
    if given := summary["options"]["threshold"]:
        return f"From accuracy down, the measures are at the given threshold of {given:g}."
    chosen = number(summary["selected"]["threshold"])
    return f"From accuracy down, each model has the threshold that it chose on inner predictions: {chosen} for the saved model."


def _differences(summary: Json, sample: Sample) -> Table:
    rows = [
        [model_name(method, summary), MEASURES[key], estimate(gap), p_value(gap["p_value"])]
        for method, gaps in sample.differences.items()
        for key, gap in gaps.items()
    ]
    note = "The saved method less the baseline, on the same rows. A higher AUC is better, and a lower loss or error."
    return Table("Paired differences", ["Baseline", "Measure", "Difference", "p"], rows, note)


def subgroups(summary: Json, samples: list[Sample]) -> Blocks:
    task, column = summary["task"], summary["options"]["subgroup"]
    keys, main, binary = _BY_SUBGROUP[task], HEADLINE[task][0], task == "binary"
    for sample in samples:
        if not sample.subgroups:
            continue
        least = sorted((s["rows"] for s in sample.subgroups), reverse=True)[:MOST_SUBGROUPS][-1]
        shown = [s for s in sample.subgroups if s["rows"] >= max(least, SMALLEST_CELL)][:MOST_SUBGROUPS]
        names = ["(missing)" if s["level"] is None else s["level"] for s in shown]
        rows: list[list[str | Cell]] = [
            [name, *(f"{s[k]:,}" for k in ("rows", "events")[: 1 + binary]), *(estimate(s["assessment"][k]) for k in keys)]
            for name, s in zip(names, shown, strict=True)
        ]  # fmt: skip
        hidden = len(sample.subgroups) - len(shown)
        note = f"Not shown: {counted(hidden, 'small subgroup')}. See summary.json." * bool(hidden)
        yield Heading(sample.title)
        yield Table(
            f"By {column}", [column, "Rows", *["Events"] * binary, *(MEASURES[k] for k in keys)], rows, note
        )
        if shown:
            estimates = [(name, s["assessment"][main]) for name, s in zip(names, shown, strict=True)]
            figure = ranks.forest(estimates, MEASURES[main], sample.assessment[main]["value"], "All rows")
            caption = f"{MEASURES[main]} in each subgroup, with 95% intervals."
            yield Charts([Chart(f"subgroups{sample.suffix}", figure, caption)])
