"""The answer in plain words: how well the model should do, how sure that is, and what to watch."""

from collections.abc import Iterator
from dataclasses import dataclass

from gputune.report.blocks import Cell, estimate, in_words, percent
from gputune.report.samples import Sample, samples_of
from gputune.results.measures import BASELINES, COMPARED, HEADLINE, MEASURES, Json, interval, number

_TILES = {
    "binary": ("auc", "ici", "calibration_slope", "brier"),
    "multiclass": ("logloss", "auc", "accuracy", "ici"),
    "regression": ("rmse", "mae", "r2", "calibration_slope"),
}
TOLERANCE = 0.1  # how far from 1 a calibration ratio may surely lie before it is pointed out


@dataclass(frozen=True)
class Opening:
    answer: list[str]
    tiles: dict[str, Cell]
    watch: list[str]


def opening(summary: Json) -> Opening:
    samples, task = samples_of(summary), summary["task"]
    watch = [*summary["warnings"], *(line for sample in samples for line in _miscalibration(sample))]
    if not summary["external"]:
        watch.append("No external table was scored. In another place or time the model may do worse.")
    if not samples:
        answer = (
            "This run only tuned the model, so it cannot say how well the model will do on new data. Its "
            "inner score is flattered by selection. Run it again with --assess nested for an estimate."
        )
        return Opening([answer], {}, watch)
    first = samples[0]
    if not first.resampled and not summary["options"]["report"]:
        watch.append("The run was made with --no-report, so it has no baselines or bootstrap intervals.")
    answer = " ".join([_expectation(task, first), *_meaning(task, first.assessment)])
    main = HEADLINE[task][0]
    outside = [
        f"On {s.external}, the {in_words(main)} was {interval(s.assessment[main])}." for s in samples[1:]
    ]
    context = " ".join([*_winner(summary), *_against_baselines(task, first), *outside])
    tiles = {MEASURES[key]: estimate(first.assessment[key]) for key in _TILES[task]}
    return Opening([answer, context] if context else [answer], tiles, watch)


def _expectation(task: str, sample: Sample) -> str:
    key = HEADLINE[task][0]
    found, source = sample.assessment[key], sample.external or "these"
    if found["value"] is None:
        return f"The unseen rows were too few, or too much alike, to give the {in_words(key)}."
    article = "a" if key == "logloss" else "an"
    text = f"On new data like {source}, expect {article} {in_words(key)} of about {number(found['value'])}"
    if found["low"] is None:
        return f"{text}."
    return f"{text}; the 95% interval runs from {number(found['low'])} to {number(found['high'])}."


def _meaning(task: str, assessment: Json) -> Iterator[str]:
    value = {key: found["value"] for key, found in assessment.items() if found["value"] is not None}
    if task == "binary" and "auc" in value:
        yield f"So a row with the event gets a higher risk than one without in {value['auc']:.0%} of pairs."
    if task == "multiclass" and "accuracy" in value:
        yield f"The likeliest class is the right one for {percent(value['accuracy'])} of rows."
    if "ici" in value:
        points = f"{100 * value['ici']:.{1 if value['ici'] >= 0.001 else 3}f}"
        yield f"Predicted risks differ from the observed rates by {points} percentage points on average."
    if "mae" in value:
        yield f"A prediction is off by {number(value['mae'])} on average."
    if value.get("r2", 0) > 0:
        yield f"The model explains {percent(value['r2'])} of the outcome's variance."


def _winner(summary: Json) -> Iterator[str]:
    if "methods" in summary:
        yield f"The saved model is that of the method “{summary['method']}”, which did best on validation."


def _against_baselines(task: str, sample: Sample) -> Iterator[str]:
    key = COMPARED[task][0]
    for name, differences in sample.differences.items():
        gap = differences.get(key)
        if gap and gap["low"] is not None:
            clear, better = gap["low"] > 0 or gap["high"] < 0, (gap["value"] > 0) == (key == "auc")
            verdict = "no clear difference from" if not clear else "better than" if better else "worse than"
            verb = "does" if clear else "shows"
            yield f"It {verb} {verdict} {BASELINES[name]}: the {in_words(key)} differs by {interval(gap)}."


def _miscalibration(sample: Sample) -> Iterator[str]:
    where = f"On {sample.external}, predictions" if sample.external else "Predictions"
    faults = {
        "observed_expected": ("too high overall", "too low overall", "observed / expected"),
        "calibration_slope": ("too extreme", "too close to their average", "calibration slope"),
    }
    for key, (below, above, name) in faults.items():
        found = sample.assessment.get(key)
        sure = found and found["low"] is not None and not found["low"] <= 1 <= found["high"]
        if found and sure and abs(found["value"] - 1) > TOLERANCE:
            yield f"{where} are {below if found['value'] < 1 else above}: {name} {interval(found)}."
