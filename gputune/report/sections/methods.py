"""What ran: a methods paragraph, the command that repeats it, and its cost."""

from collections.abc import Iterator

from gputune.data.wording import counted
from gputune.report.blocks import Blocks, Code, Table
from gputune.report.samples import samples_of
from gputune.results import linear
from gputune.results.measures import Json, measure_name
from gputune.search.parameters import ROUNDS

_SEARCHES = {
    "auto": "a race, in which fixed candidates and neighbours of the leaders were screened at a high learning "
    "rate on few folds, and the finalists scored on all inner folds",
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
        f"We modelled the {kind} outcome “{data['target']}” from {counted(data['predictors'], 'predictor')} in "
        f"{counted(data['rows'], 'row')}{events}, using gradient-boosted trees (XGBoost {versions['xgboost']}) "
        f"tuned with gputune {versions['gputune']} and the seed {options['seed']}."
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
    options, compared = summary["options"], summary.get("methods")
    methods = (
        {n: m for n, m in compared.items() if n != "default"}
        if compared
        else {summary["method"]: summary["search"]}
    )
    if not compared and summary["search"]["trials"] < 2:
        yield "Only one set of parameters was tried."
    else:
        used = "; ".join(
            f"{_SEARCHES.get(n, n)}, with {counted(m['trials'], 'trial')}" for n, m in methods.items()
        )
        rule = {
            "best": "best candidate",
            "one-se": "simplest candidate within one standard error of the best",
        }
        yield f"Parameters were tuned by {used}."
        yield f"The {rule[options['select']]} by inner {measure_name(summary['metric'])} was chosen."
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
        pooled = (
            "Measures were" if task == "regression" else "The AUC was averaged over folds, and other measures"
        )
        yield f"{pooled} computed from the pooled test predictions{' of each repeat' * any(o['repeat'] for o in summary['outer'])}."
    if task != "regression":
        yield "Calibration was assessed with a LOESS curve (span 0.75, degree 2) and the indices drawn from it."
    if task == "binary" and options["threshold"]:
        yield f"Classification used a threshold of {options['threshold']:g}, set beforehand."
    elif summary["selected"]["threshold"] is not None:
        yield f"Thresholds maximised {'F1' if summary['metric'] == 'f1' else 'the Youden index'} on inner predictions."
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
            "Each method was compared with XGBoost's default settings (100 rounds) and with the best method on "
            "validation, by paired tests with Holm's adjustment."
        )
    elif summary["baselines"]:
        yield "XGBoost's default settings (100 rounds) were fitted to the same splits and compared by paired tests."
    if "linear" in summary["baselines"]:
        model = {"binary": "logistic", "multiclass": "multinomial logistic", "regression": "linear"}[
            summary["task"]
        ]
        yield (
            f"A further baseline was {model} regression with a ridge penalty chosen on inner folds. Its predictors "
            "were standardised and held to their training range, with mean imputation, missing indicators and "
            "one-hot categories, all learnt from training rows, and had no interactions or splines."
        )
        if summary["data"]["rows"] > (most := linear.most_rows(summary["data"]["predictors"])):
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
