"""The search: its trials, its choices, and its inner score beside the honest one."""

from collections import Counter
from collections.abc import Mapping
from statistics import fmean

from gputune.data.wording import counted
from gputune.engine.setup import DEFAULT
from gputune.report.blocks import Blocks, Chart, Charts, Table, in_words, setting
from gputune.report.figures import trials as figures
from gputune.results.measures import Json, measure_name, number
from gputune.results.run import Run
from gputune.results.trials import FINAL_SEARCH
from gputune.search.parameters import ROUNDS

MOST_FOLDS = 25


def blocks(run: Run) -> Blocks:
    summary = run.summary
    yield _optimism(summary)
    if charts := _charts(run):
        yield Charts(charts)
    yield _saved(summary)
    if len(summary["outer"]) > 1:
        yield _folds(summary)


def _optimism(summary: Json) -> str:
    inner, metric = summary["selected"]["inner_score"], in_words(summary["metric"])
    text = (
        f"Candidates were ranked by {metric}, where {'higher' if summary['maximise'] else 'lower'} is better."
    )
    if inner is not None:
        text += f" The winner's inner score was {number(inner)}, which selection flatters: do not report it."
    if scores := [o["score"] for o in summary["outer"] if o["score"] is not None]:
        text += f" The {summary['options']['assess']} estimate, from unseen rows, is {number(fmean(scores))}"
        text += ", as a mean over the outer splits." if len(scores) > 1 else "."
    return text


def _charts(run: Run) -> list[Chart]:
    summary = run.summary
    trials = run.trials[(run.trials["search"] == FINAL_SEARCH) & (run.trials["method"] != DEFAULT)]
    if len(trials) < 2 or trials["score"].isna().all():
        return []
    trials = trials.sort_values("trial", kind="stable")
    default = summary.get("methods", summary["baselines"]).get(DEFAULT, {}).get("inner_score")
    axis = f"{measure_name(summary['metric'])}, inner", summary["maximise"]
    searches = {
        name: trials[trials["method"] == name] for name in run.trials["method"].unique() if name != DEFAULT
    }
    caption = (
        "Each trial of the search for the saved model." if len(searches) == 1 else "Each method's trials."
    )
    if (~trials["complete"] & trials["score"].notna()).any():
        caption += (
            " Candidates dropped early had fewer folds or rows, or a faster learning rate, so their scores "
            "do not compare with the others and do not count as the best so far."
        )
    charts = [
        Chart("trials", figures.course(searches, figures.scale_of(trials, *axis, default), default), caption)
    ]
    space = next(m["space"] for name, m in summary.get("methods", {"": summary}).items() if name != DEFAULT)
    if varied := [
        name for name in dict.fromkeys([*space, ROUNDS]) if name in trials and trials[name].nunique() > 1
    ]:
        pooled = trials.assign(selected=trials["selected"] & (trials["method"] == summary["method"]))
        figure = figures.parameters(pooled, varied, space, figures.scale_of(trials, *axis))
        caption = "Score against each parameter" + ", over all methods" * (len(searches) > 1)
        charts.append(Chart("parameters", figure, f"{caption}. The other parameters vary too."))
    return charts


def _searched(name: str, space: Json) -> str:
    if name not in space:
        return "from the validation curves" if name == ROUNDS else "not searched"
    written = space[name]
    if isinstance(written, Mapping) and "low" in written:
        return f"{setting(written['low'])} to {setting(written['high'])}" + ", log scale" * written["log"]
    return ", ".join(map(setting, written)) if isinstance(written, list) else "fixed"


def _saved(summary: Json) -> Table:
    choices, rows = summary["outer"], []
    counts = Counter((edge["name"], edge["upper"]) for choice in choices for edge in choice["edges"])
    final = {(edge["name"], edge["upper"]) for edge in summary["selected"]["edges"]}
    for name, value in summary["selected"]["params"].items():
        edges = []
        for end, edge in ("Lower", (name, False)), ("Upper", (name, True)):
            folds = [f"{counts[edge]} of {counted(len(choices), 'outer split')}"] * bool(counts[edge])
            if where := ["the saved model"] * (edge in final) + folds * (len(choices) > 1):
                edges.append(f"{end}: {' and '.join(where)}")
        rows.append(
            [name, setting(value), _searched(name, summary["space"]), "; ".join(edges) or number(None)]
        )
    header = ["Parameter", "Value", "Searched", "At an edge of the range"]
    # `auto` starts from the ends of some built-in ranges on purpose.
    if not (final or counts) or (summary["method"] == "auto" and summary["options"]["space"] is None):
        header, rows = header[:-1], [row[:-1] for row in rows]
    return Table("The saved model", header, rows, "summary.json holds the values in full.", prose=True)


def _folds(summary: Json) -> Table:
    outer, shown = summary["outer"], summary["outer"][:MOST_FOLDS]
    names = [n for n in summary["selected"]["params"] if len({str(o["params"].get(n)) for o in outer}) > 1]
    repeated = any(o["repeat"] for o in outer)
    rows = [
        [
            f"{o['repeat']}." * repeated + str(o["fold"]),
            *(number(o[key]) for key in ("inner_score", "score")),
            *(setting(o["params"].get(name)) for name in names),
        ]
        for o in shown
    ]
    header = [
        "Repeat. fold" if repeated else "Fold",
        "Inner score",
        "Outer score",
        *(n.replace("_", "_\u200b") for n in names),
    ]
    note = "Each fold ran its own search. Choices that differ while the scores agree mean a flat optimum."
    note += f" These are the first {len(shown)} of {len(outer)}." * (len(shown) < len(outer))
    return Table("Each outer fold's choice", header, rows, note)
