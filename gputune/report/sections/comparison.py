"""What `compare` found for each method."""

from collections.abc import Sequence

from gputune.engine.setup import DEFAULT
from gputune.report.blocks import Blocks, Cell, Chart, Charts, Heading, Rows, Table, estimate, setting, tested
from gputune.report.figures import ranks, risks
from gputune.report.figures.risks import Risks
from gputune.report.samples import Sample, model_name, paired_tests
from gputune.results.measures import COMPARED, MEASURES, Json, measure_name, number
from gputune.results.run import Run

_TABLES: dict[str, dict[str, tuple[str, ...]]] = {
    "binary": {
        "Discrimination and classification": ("auc", "accuracy", "sensitivity", "specificity", "ppv", "npv"),
        "Calibration": ("ici", "e50", "e90", "emax", "calibration_slope"),
    },
    "multiclass": {"Measures": ("logloss", "brier", "auc", "accuracy", "ici")},
    "regression": {"Measures": ("rmse", "mae", "r2", "calibration_slope")},
}


def blocks(run: Run, samples: list[Sample]) -> Blocks:
    summary = run.summary
    if "methods" not in summary:
        return
    yield (
        "Every method had the same splits. The method “default” is XGBoost's own settings with 100 rounds. "
        f"The best on validation was “{summary['method']}”."
    )
    yield _effort(summary)
    yield _choices(summary["methods"])
    for sample in samples:
        yield Heading(sample.title)
        yield from _on_sample(run, sample)


def _effort(summary: Json) -> Table:
    times = ("training_seconds", "thinking_seconds", "seconds")
    rows = [
        [name, f"{m['trials']:,}", number(m["inner_score"]), *(f"{m[key]:,.1f}" for key in times)]
        for name, m in summary["methods"].items()
    ]
    header = [
        "Method",
        "Trials",
        f"Validation {measure_name(summary['metric'])}",
        "Training (s)",
        "Thinking (s)",
        "Total (s)",
    ]
    note = "Thinking is the time that a method took to propose its trials. Methods ran at the same time."
    return Table("Validation score and runtime", header, rows, note)


def _choices(methods: Json) -> Table:
    names = dict.fromkeys(name for m in methods.values() for name in m["params"])
    rows = [[name, *(setting(m["params"].get(name)) for m in methods.values())] for name in sorted(names)]
    return Table("Chosen parameters", ["Parameter", *methods], rows, "A dash is XGBoost's default.")


def _on_sample(run: Run, sample: Sample) -> Blocks:
    summary, external = run.summary, sample.external
    methods, task = summary["methods"], summary["task"]
    found = {name: m["test"] if external is None else m["external"][external] for name, m in methods.items()}
    for caption, keys in _TABLES[task].items():
        rows: Rows = [[name, *(estimate(e.get(key)) for key in keys)] for name, e in found.items()]
        yield Table(caption, ["Method", *(MEASURES[key] for key in keys)], rows)
    main = COMPARED[task][0]
    rows = [[name, *_tests(paired_tests(m, external))] for name, m in methods.items()]
    header = ["Method", "Against default", "p", f"Against {summary['method']}", "p"]
    note = "Each method less the other. A column's p-values have Holm's adjustment; the intervals do not."
    yield Table(f"Paired differences in {MEASURES[main]}", header, rows, note)
    estimates = [(name, e[main]) for name, e in found.items()]
    forest = ranks.forest(
        estimates, MEASURES[main], found[DEFAULT][main]["value"], model_name(DEFAULT, summary)
    )
    charts = [
        Chart(f"methods{sample.suffix}", forest, f"{MEASURES[main]} of each method, with 95% intervals.")
    ]
    if task == "binary" and sample.assessment["auc"]["value"] is not None:
        models = {name: Risks(name, name, run.scored(name, external), e) for name, e in found.items()}
        default = models.pop(DEFAULT)._replace(name=model_name(DEFAULT, summary))
        tuned = list(models.values())
        calibration = risks.calibration_panels(tuned, [risks.band_of(m) for m in tuned], default)
        charts += [
            Chart(
                f"methods-roc{sample.suffix}", risks.roc_panels(tuned, default), "ROC curve of each method."
            ),
            Chart(
                f"methods-calibration{sample.suffix}", calibration, "LOESS calibration curve of each method."
            ),
        ]
    yield Charts(charts)


def _tests(tests: Json) -> Sequence[str | Cell]:
    return [*tested(tests["against_default"], "p_holm"), *tested(tests["against_best"], "p_holm")]
