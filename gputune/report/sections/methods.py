"""What ran: a methods paragraph, the command that repeats it, and its cost."""

from collections.abc import Iterator

from gputune.data.wording import counted
from gputune.engine.setup import DEFAULT
from gputune.report.blocks import Blocks, Code, Table, in_words
from gputune.report.samples import samples_of
from gputune.results.measures import Json
from gputune.search.parameters import ROUNDS

_SEARCHES = {
    "auto": "a race, which screened fixed candidates and neighbours of the leaders on few inner folds and "
    "scored the finalists on all",
    "grid": "grid search",
    "random": "random search",
    "qmc": "quasi-random search (Optuna)",
    "tpe": "a tree-structured Parzen estimator (Optuna)",
    "cmaes": "CMA-ES (Optuna)",
    "gp": "Gaussian-process optimisation (Optuna)",
    "hyperopt-random": "random search (hyperopt)",
    "hyperopt-anneal": "simulated annealing (hyperopt)",
    "hyperopt-tpe": "a tree-structured Parzen estimator (hyperopt)",
    "hyperopt-atpe": "an adaptive tree-structured Parzen estimator (hyperopt)",
    "skopt-gp": "Gaussian-process optimisation (scikit-optimize)",
    "smac-rf": "random-forest optimisation (SMAC3)",
}


def blocks(summary: Json) -> Blocks:
    yield " ".join([*_model(summary), *_search(summary)])
    if samples := samples_of(summary):
        yield " ".join([*_assessment(summary, samples[0].resampled), *_baselines(summary)])
    yield "This repeats the run:"
    yield Code(summary["repeat"])


def _model(summary: Json) -> Iterator[str]:
    data, options, versions = summary["data"], summary["options"], summary["versions"]
    kind = "continuous" if summary["task"] == "regression" else summary["task"]
    events = "" if data["events"] is None else f" with {counted(data['events'], 'event')}"
    yield (
        f"We modelled the {kind} outcome “{data['target']}” from {counted(data['predictors'], 'predictor')} "
        f"in {counted(data['rows'], 'row')}{events}, using gradient-boosted trees (XGBoost "
        f"{versions['xgboost']}) tuned with gputune {versions['gputune']} and the seed {options['seed']}."
    )
    if any(column["missing"] for column in data["columns"]):
        yield "Missing predictor values were not imputed: each split learnt where to send them."
    if options["weight"]:
        yield f"Training and all measures used the sampling weights in “{options['weight']}”."
    yield f"The design was {summary['plan']['description']}."
    if options["group"]:
        yield f"Rows with the same “{options['group']}” never fell on both sides of a split."
    if options["time"]:
        yield f"Each model was scored only on rows later in “{options['time']}” than its training rows."


def _search(summary: Json) -> Iterator[str]:
    options, methods = summary["options"], summary.get("methods", {summary["method"]: summary["search"]})
    trials = {_SEARCHES.get(name, name): m["trials"] for name, m in methods.items() if name != DEFAULT}
    if max(trials.values()) < 2:
        yield "Only one set of parameters was tried."
    else:
        budget = " to ".join(f"{n:,}" for n in sorted({min(trials.values()), max(trials.values())}))
        rule = {
            "best": "best candidate",
            "one-se": "simplest candidate within one standard error of the best",
        }
        yield f"Parameters were tuned by {'; '.join(trials)}. A search had {budget} trials."
        yield f"The {rule[options['select']]} by inner {in_words(summary['metric'])} was chosen."
    if ROUNDS not in summary["space"]:
        yield "The number of rounds was read from the inner validation curves."
    if options["extend"]:
        yield "A range whose edge won was widened, using inner scores only."
    if options["time_limit"]:
        yield f"The run had a time limit of {options['time_limit']:g} seconds."
    if summary["outer"]:
        yield "No test row played a part in tuning or training the model that predicted it."
    selected = summary["selected"]
    yield (
        f"The saved model has {counted(selected['params'][ROUNDS], 'round')} and was trained on "
        f"{counted(selected['training']['rows'], 'row')}."
    )


def _assessment(summary: Json, resampled: bool) -> Iterator[str]:
    task, options = summary["task"], summary["options"]
    if summary["external"]:
        yield f"The saved model was applied, unchanged, to {', '.join(summary['external'])}."
    if len(summary["outer"]) > 1:
        yield "Measures were computed from the pooled test predictions."
        if task != "regression":
            yield "The exception is the AUC, which was averaged over folds."
        if any(o["repeat"] for o in summary["outer"]):
            yield "Each measure was then averaged over repeats."
    if task != "regression":
        yield "Calibration was assessed with a LOESS curve (span 0.75, degree 2) and its indices."
    if task == "binary" and options["threshold"]:
        yield f"Classification used a threshold of {options['threshold']:g}, set beforehand."
    elif summary["selected"]["threshold"] is not None:
        criterion = "F1" if summary["metric"] == "f1" else "Youden's index"
        yield f"Thresholds maximised {criterion} on inner predictions."
    analytic = {
        "binary": "the AUC (DeLong), losses and proportions",
        "multiclass": "losses",
        "regression": "errors",
    }
    unit = "groups" if options["group"] else "rows"
    bootstrap = f", and the rest came from a Poisson bootstrap of {unit}" * resampled
    yield f"The 95% intervals of {analytic[task]} were analytic{bootstrap}."
    if summary["plan"]["test_share"]:
        yield "Internal intervals were widened for the overlap of the training sets."


def _baselines(summary: Json) -> Iterator[str]:
    if "methods" in summary:
        yield (
            "Each method was compared with XGBoost's defaults (100 rounds) and with the best method on "
            "validation, by paired tests with Holm's adjustment."
        )
    elif DEFAULT in summary["baselines"]:
        yield "XGBoost's defaults (100 rounds) were fitted to the same splits and compared by paired tests."
    if linear := summary["baselines"].get("linear"):
        models = {"binary": "logistic", "multiclass": "multinomial logistic", "regression": "linear"}
        model = models[summary["task"]]
        yield (
            f"A further baseline was {model} regression with a ridge penalty chosen on inner folds. Numbers "
            "were standardised and held to their training range, with mean imputation, missing indicators "
            "and one-hot categories, all learnt from training rows. It had no interactions or splines."
        )
        if summary["selected"]["training"]["rows"] > (most := linear["most_training_rows"]):
            yield f"It was fitted to a random sample of at most {most:,} training rows."


def runtime(summary: Json) -> Blocks:
    time, fits = summary["runtime"], summary["fits"]
    device = "CPU" if summary["device"] == "cpu" else counted(len(time["gpus"]) or 1, "GPU")
    counts = ", ".join(f"{fits[key]:,} {key}" for key in ("requested", "trained", "restored", "failed"))
    parts = f"{time['loading_seconds']:,.1f} s loading and {time['fitting_seconds']:,.1f} s fitting"
    rows = [
        ["Time", f"{time['seconds']:,.1f} s before this report, with {parts}"],
        ["Fits", counts],
        [
            "Throughput",
            f"{time['fits_per_second']:,.1f} fits a second; {time['rounds']:,} boosting rounds in all",
        ],
        ["Workers' time", ", ".join(f"{s:,.1f} s {name}" for name, s in time["worker_seconds"].items())],
        ["Device", f"{device}, {counted(time['workers'], 'worker')}: {time['reason']}"],
        ["Versions", ", ".join(f"{name} {version}" for name, version in summary["versions"].items())],
        ["Data fingerprint", summary["data"]["fingerprint"]],
    ]
    note = "Requested fits are those of the textbook procedure. Equal ones are trained once."
    yield Table("", [], rows, note, prose=True)
