"""The data: its parts, its predictors, and how each external table differs."""

from collections.abc import Sequence
from datetime import date, timedelta

from gputune.data.wording import counted
from gputune.report.blocks import Blocks, Cell, Table, percent, setting
from gputune.results.measures import Json

MOST_PREDICTORS, MOST_SHIFTS, MOST_LEVELS = 20, 12, 4


def blocks(summary: Json) -> Blocks:
    data = summary["data"]
    event = "" if data["event"] is None else f", and the event is “{data['event']}”"
    groups = f" in {counted(data['groups'], 'group')}" if data["groups"] else ""
    size = f"{counted(data['rows'], 'row')}{groups} and {counted(data['predictors'], 'predictor')}"
    yield " ".join([f"The table has {size}. The outcome is “{data['target']}”{event}.", *data["notices"]])
    yield _parts(summary)
    if data["columns"]:
        yield _predictors(data["columns"], list(summary["importance"]["total_gain"]))
    for name, table in data["external"].items():
        if table["case_mix"]:
            yield _case_mix(name, table["case_mix"])


def _span(values: Sequence[float], form: str) -> str:
    return " to ".join(dict.fromkeys(format(end, form) for end in (min(values), max(values))))


def _parts(summary: Json) -> Table:
    data, outer = summary["data"], summary["outer"]
    each = f", in each of {len(outer)} outer splits" if len(outer) > 1 else ""
    parts = {
        "Whole table": [data],
        f"Training rows{each}": [o["training"] for o in outer],
        f"Test rows{each}": [o["test"] for o in outer],
        "Validation rows, in each split of the final tuning": summary["plan"]["final_tuning"],
        "Training rows of the saved model": [summary["selected"]["training"]],
    } | {f"External: {name}": [table] for name, table in data["external"].items()}
    binary, rows = summary["task"] == "binary", []
    for name, sizes in parts.items():
        if sizes:
            rows.append([name, _span([s["rows"] for s in sizes], ",")])
        if sizes and binary:
            rates = [s["events"] / s["rows"] for s in sizes]
            rows[-1] += [_span([s["events"] for s in sizes], ","), _span(rates, ".1%")]
    note = "Counts and rates are unweighted." if summary["options"]["weight"] else ""
    return Table("Rows in each part", ["Part", "Rows", *["Events", "Event rate"] * binary], rows, note)


def _mean(column: Json, mean: float | None) -> str:
    if column["kind"] == "date" and mean is not None:
        return str(date(1970, 1, 1) + timedelta(round(mean)))
    return percent(mean) if column["kind"] == "category" else setting(mean)


def _described(column: Json) -> Cell:
    if column["kind"] != "category":
        unit = " days" * (column["kind"] == "date")
        spread = "" if column["sd"] is None else f"(SD {setting(column['sd'])}{unit})"
        return Cell(_mean(column, column["mean"]), spread)
    shown = ", ".join(f"{v['level']}: {v['share']:.0%}" for v in column["levels"][:MOST_LEVELS])
    return Cell(shown, f"({counted(column['n_levels'], 'level')})")


def _predictors(columns: Sequence[Json], by_gain: list[str]) -> Table:
    incomplete = sorted((c for c in columns if c["missing"]), key=lambda c: -c["missing"])
    most_missing = [c["name"] for c in incomplete[: MOST_PREDICTORS // 2]]
    shown = set(list(dict.fromkeys(most_missing + by_gain))[:MOST_PREDICTORS])
    cells = sum(c["missing"] for c in columns) / len(columns)
    note = f"{percent(cells)} of values are missing, in {counted(len(incomplete), 'predictor')}."
    note = note if incomplete else "No value is missing."
    if len(shown) < len(columns):
        which = "the most important" + " and the most often missing" * bool(incomplete)
        note += f" These {len(shown)} are {which}; summary.json describes all {len(columns):,}."
    rows = [[c["name"], _described(c), percent(c["missing"])] for c in columns if c["name"] in shown]
    return Table("Predictors", ["Predictor", "Mean, or commonest levels", "Missing"], rows, note, prose=True)


def _case_mix(name: str, columns: Sequence[Json]) -> Table:
    def shift(column: Json) -> float:
        return max(abs(column["difference"] or 0), 2 * abs(column["missing"] - column["external_missing"]))

    rows = [
        [
            c["name"] + ("" if c["level"] is None else f": {c['level']}"),
            *(_mean(c, c[key]) for key in ("mean", "external_mean")),
            setting(None) if c["difference"] is None else f"{c['difference']:+.2f}",
            *(percent(c[key]) for key in ("missing", "external_missing")),
        ]
        for c in sorted(columns, key=shift, reverse=True)[:MOST_SHIFTS]
    ]
    shifted = sum(abs(c["difference"] or 0) > 0.1 for c in columns)
    header = ["Predictor", "Mean", "External mean", "Standardised difference", "Missing", "External missing"]
    note = f"{shifted:,} of {len(columns):,} predictors differ by more than 0.1 SD. The largest come first."
    return Table(f"Case mix of {name}", header, rows, note)
