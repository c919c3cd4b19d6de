"""Tables of the measures: beside the baselines, by class and by subgroup."""

from gputune.data.profiles import SMALLEST_CELL
from gputune.data.wording import counted
from gputune.metrics.draws import AT_THRESHOLD
from gputune.report.blocks import Blocks, Chart, Charts, Heading, Rows, Table, estimate, tested
from gputune.report.figures import ranks
from gputune.report.samples import Sample, model_name
from gputune.results.measures import COMPARED, HEADLINE, MEASURES, Json, number

MOST_SUBGROUPS = 30
_BY_CLASS = ("auc", "pr_auc", "ici", "calibration_slope", "observed_expected")
_BY_SUBGROUP = {
    "binary": ("auc", "ici", "calibration_slope", "observed_expected"),
    "multiclass": ("logloss", "auc", "accuracy"),
    "regression": ("rmse", "mae", "r2", "calibration_slope"),
}
_INDICES = (
    "ICI, E50, E90 and Emax are the mean, median, 90th percentile and largest distance between a predicted "
    "risk and the calibration curve. The ideal intercept is 0, and the ideal slope 1."
)
_READING = {
    "binary": _INDICES,
    "multiclass": "AUC and ICI are means over the classes, each against the rest.",
    "regression": "RMSE and MAE are in the outcome's units. The ideal calibration slope is 1.",
}


def blocks(summary: Json, samples: list[Sample]) -> Blocks:
    if samples:
        reading = _READING[summary["task"]]
        yield f"Each value comes from rows that its model never saw. Brackets hold 95% intervals. {reading}"
    for sample in samples:
        yield Heading(sample.title)
        cut = AT_THRESHOLD if summary["task"] == "binary" else ()
        keys = [key for key in MEASURES if key in sample.assessment]
        yield _measures("Measures", summary, sample, [key for key in keys if key not in cut])
        if at_cut := [key for key in keys if key in cut]:
            yield _measures("At the threshold", summary, sample, at_cut, _threshold_note(summary))
        if any(sample.differences.values()):
            yield _differences(summary, sample)
        if sample.classes:
            rows: Rows = [
                [label, *(estimate(e[key]) for key in _BY_CLASS)] for label, e in sample.classes.items()
            ]
            yield Table("Each class against the rest", ["Class", *(MEASURES[k] for k in _BY_CLASS)], rows)


def _measures(caption: str, summary: Json, sample: Sample, keys: list[str], note: str = "") -> Table:
    models = {model_name(m, summary): found for m, found in sample.assessments.items() if keys[0] in found}
    rows: Rows = [[MEASURES[key], *(estimate(found[key]) for found in models.values())] for key in keys]
    return Table(caption, ["Measure", *models], rows, note)


def _threshold_note(summary: Json) -> str:
    if given := summary["options"]["threshold"]:
        return f"The threshold is {given:g}, as given."
    chosen = number(summary["selected"]["threshold"])
    return f"Each model chose its own threshold on inner predictions. That of the saved model is {chosen}."


def _differences(summary: Json, sample: Sample) -> Table:
    gaps = {model_name(method, summary): found for method, found in sample.differences.items()}
    rows: Rows = [
        [MEASURES[key], *(cell for found in gaps.values() for cell in tested(found.get(key), "p_value"))]
        for key in COMPARED[summary["task"]]
        if any(key in found for found in gaps.values())
    ]
    header = ["Measure", *(name for other in gaps for name in (other, "p"))]
    note = (
        "The tuned model less the baseline, on the same rows: a loss or error below zero favours the tuned "
        "model. The p-values are not adjusted."
    )
    return Table("Paired differences from each baseline", header, rows, note)


def subgroups(summary: Json, samples: list[Sample]) -> Blocks:
    task, column = summary["task"], summary["options"]["subgroup"]
    keys, main, binary = _BY_SUBGROUP[task], HEADLINE[task][0], task == "binary"
    for sample in samples:
        if not sample.subgroups:
            continue
        least = sorted((s["rows"] for s in sample.subgroups), reverse=True)[:MOST_SUBGROUPS][-1]
        shown = [s for s in sample.subgroups if s["rows"] >= max(least, SMALLEST_CELL)][:MOST_SUBGROUPS]
        names = ["(missing)" if s["level"] is None else s["level"] for s in shown]
        counts = ("rows", "events") if binary else ("rows",)
        rows: Rows = [
            [name, *(f"{s[k]:,}" for k in counts), *(estimate(s["assessment"][k]) for k in keys)]
            for name, s in zip(names, shown, strict=True)
        ]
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
