"""The curves of each sample, as suit the task, and the table of thresholds."""

from dataclasses import replace

import numpy as np

from gputune import metrics
from gputune.metrics import Predictions
from gputune.report.blocks import Blocks, Chart, Charts, Heading, Table, percent
from gputune.report.figures import risks, values
from gputune.report.figures.risks import Risks
from gputune.report.samples import Sample, model_name
from gputune.results.measures import number
from gputune.results.run import Run

MOST_CLASSES = 9
MOST_BANDED = 5_000_000  # rows times classes; beyond it the bands are thinner than their lines
_THRESHOLDS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


def blocks(run: Run, samples: list[Sample]) -> Blocks:
    draw = {"binary": _binary, "multiclass": _multiclass, "regression": _regression}[run.summary["task"]]
    for sample in samples:
        if drawn := list(draw(run, sample)):
            yield Heading(sample.title)
            yield from drawn


def _binary(run: Run, sample: Sample) -> Blocks:
    if sample.assessment["auc"]["value"] is None:
        yield "Curves need rows both with and without the event, so there are none."
        return
    models = [
        Risks(method, model_name(method, run.summary), run.scored(method, sample.external), found)
        for method, found in sample.assessments.items()
    ]
    scored = models[0].scored
    band = risks.band_of(models[0], sample.resampled, run.summary["options"]["seed"])
    low, high = np.percentile(scored.p, [1, 99])
    pooled = " The curves pool all outer splits, and the AUC is their mean." * (scored.test_share > 0)
    shaded = ", with its pointwise 95% band" * sample.resampled
    yield Charts([
        Chart(f"roc{sample.suffix}", risks.roc(models), f"ROC curves, with their AUC.{pooled}"),
        Chart(
            f"calibration{sample.suffix}",
            risks.calibration(models, band),
            f"LOESS calibration curve{shaded}. Below, the spread of risks, each half on its own scale.",
        ),
        Chart(
            f"decision{sample.suffix}",
            risks.decision(models, float(np.clip(high, 0.01, 0.95))),
            "Decision curve. A model helps at the thresholds where it lies above both treating all and none.",
        ),
    ])  # fmt: skip
    saved, options = run.summary["selected"]["threshold"], run.summary["options"]
    tuned_here = (
        bool(saved) and options["assess"] == "nested" and not (sample.external or options["threshold"])
    )
    yield _thresholds(scored, [t for t in _THRESHOLDS if low <= t <= high], saved, tuned_here)


def _thresholds(scored: Predictions, usual: list[float], saved: float | None, tuned_here: bool) -> Table:
    cuts = np.unique(usual + [saved] * (saved is not None) or [0.5])
    table = metrics.at_threshold(scored.y, scored.p, cuts, scored.weight)
    shares = np.c_[
        (table.tp + table.fp) / table.total, table.sensitivity, table.specificity, table.ppv, table.npv
    ]
    counts = 1000 * np.c_[table.tp, table.fp, table.fn] / table.total[:, None]
    rows = [
        [
            f"{number(cut)} (saved)" if cut == saved else f"{cut:g}",
            *(percent(None if np.isnan(share) else share) for share in shares[i]),
            *(f"{count:.1f}" for count in counts[i]),
        ]
        for i, cut in enumerate(cuts)
    ]
    header = [
        "Threshold",
        "Flagged",
        "Sensitivity",
        "Specificity",
        "PPV",
        "NPV",
        "Found",
        "False alarms",
        "Missed",
    ]
    note = "A row is flagged when its risk reaches the threshold. The last three columns are per 1,000 rows."
    if tuned_here:
        note += " The saved threshold was chosen on these rows, which flatters its line."
    return Table("Thresholds", header, rows, note)


def _multiclass(run: Run, sample: Sample) -> Blocks:
    scored, labels = run.scored(None, sample.external), list(sample.classes)
    counts = np.bincount(scored.y, minlength=len(labels))
    shown = sorted(k for k in np.argsort(-counts, kind="stable")[:MOST_CLASSES] if counts[k])
    binary = {k: replace(scored, task="binary", y=scored.y == k, p=scored.p[:, k]) for k in shown}
    models = [Risks("", f"Class {labels[k]}", binary[k], sample.classes[labels[k]]) for k in shown]
    banded = sample.resampled and len(scored.y) * len(shown) <= MOST_BANDED
    bands = [risks.band_of(m, banded, run.summary["options"]["seed"]) for m in models]
    which = "each class" if len(shown) == len(labels) else f"each of the {len(shown)} commonest classes"
    shaded = ", with pointwise 95% bands" * banded
    yield Charts([
        Chart(f"roc{sample.suffix}", risks.roc_panels(models), f"ROC curve of {which} against the rest."),
        Chart(
            f"calibration{sample.suffix}",
            risks.calibration_panels(models, bands),
            f"LOESS calibration curve of {which}{shaded}.",
        ),
    ])  # fmt: skip
    cells = np.bincount(scored.y * len(labels) + scored.p.argmax(axis=1), scored.weight, len(labels) ** 2)
    table = cells.reshape(len(labels), -1)
    rows = [
        [labels[k], f"{counts[k]:,}", *(percent(n / (table[k].sum() or 1)) for n in table[k, shown])]
        for k in shown
    ]
    header = ["True class", "Predictions", *(f"Called {labels[k]}" for k in shown)]
    yield Table(
        "Confusion table", header, rows, "Shares of each true class, by the likeliest predicted class."
    )


def _regression(run: Run, sample: Sample) -> Blocks:
    if bins := values.binned(run.scored(None, sample.external)):
        count = len(bins.predicted)
        yield Charts([
            Chart(
                f"calibration{sample.suffix}",
                values.calibration(bins),
                f"Mean outcome against mean prediction, in {count} equal bins of the predictions.",
            ),
            Chart(f"errors{sample.suffix}", values.errors(bins), "The spread of errors in the same bins."),
        ])  # fmt: skip
