"""Results for a terminal or a notebook. Users' text is never read as markup."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from gputune.results.measures import (
    BASELINES,
    HEADLINE,
    MEASURES,
    interval,
    measure_name,
    number,
    p_value,
    settings,
)


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Table:
    made = Table(
        title=Text(title, "bold"), title_justify="left", box=box.SIMPLE_HEAD, min_width=min(len(title), 80)
    )
    for name in header:
        made.add_column(Text(name), overflow="fold")
    for row in rows:
        made.add_row(*(Text(str(cell)) for cell in row))
    return made


def measures_table(title: str, columns: Mapping[str, Mapping[str, Any]]) -> Table:
    keys = [key for key in MEASURES if any(key in found for found in columns.values())]
    rows = ([MEASURES[key], *(interval(found.get(key)) for found in columns.values())] for key in keys)
    return table(title, ["", *columns], rows)


def run_view(summary: Mapping[str, Any]) -> RenderableType:
    return Group(*(Text(part) if isinstance(part, str) else part for part in _parts(summary)))


def _parts(summary: Mapping[str, Any]) -> Iterator[RenderableType]:
    metric, outer, selected = measure_name(summary["metric"]), summary["outer"], summary["selected"]
    scheme = summary["options"]["assess"].capitalize()
    if "methods" in summary:
        yield _methods_table(summary)
    columns = ({scheme: summary["assessment"]} if outer else {}) | summary["external"]
    if columns:
        yield measures_table(
            f"Performance on unseen rows, method {summary['method']} (95% intervals)", columns
        )
    keys = HEADLINE[summary["task"]]
    if summary["subgroups"]:
        rows = (
            [s["level"] or "(missing)", f"{s['rows']:,}", *(interval(s["assessment"].get(k)) for k in keys)]
            for s in summary["subgroups"]
        )
        yield table(f"By {summary['options']['subgroup']}", ["", "Rows", *map(measure_name, keys)], rows)
    if outer:
        varying = [
            k
            for k in selected["params"]
            if k == "n_estimators" or len({str(o["params"][k]) for o in outer}) > 1
        ]
        repeated = any(o["repeat"] for o in outer)
        rows = (
            [f"{o['repeat']}." * repeated + str(o["fold"]), number(o["inner_score"]), number(o["score"]),
             settings({k: o["params"][k] for k in varying})]
            for o in outer
        )  # fmt: skip
        yield table(f"{metric} in each outer fold", ["Fold", "Inner", "Outer", "Choice"], rows)
    yield f"Final model: {settings(selected['params'])}"
    scores = [o["score"] for o in outer if o["score"] is not None]
    honest = f"{scheme.lower()} estimate {number(fmean(scores))}" if scores else "not assessed on unseen rows"
    inner = number(selected["inner_score"])
    yield f"{metric}: winner's inner score {inner} (flattered by selection); {honest}."
    if selected["threshold"] is not None:
        origin = "as given" if summary["options"]["threshold"] else "chosen on inner predictions"
        yield f"Threshold: {number(selected['threshold'])}, {origin}."
    for name, baseline in summary["baselines"].items():
        if gap := baseline["differences"].get(keys[0]):
            yield f"{MEASURES[keys[0]]} against {BASELINES[name]}: difference {interval(gap)}."
    fits = summary["fits"]
    counts = ", ".join(f"{fits[k]:,} {k}" for k in ("requested", "trained", "restored", "failed") if fits[k])
    yield f"Fits: {counts}; {summary['runtime']['seconds']:.1f} s on the {summary['device'].upper()}."
    yield from (Text(f"Warning: {warning}", "yellow") for warning in summary["warnings"])


def _methods_table(summary: Mapping[str, Any]) -> Table:
    keys = HEADLINE[summary["task"]]

    def row(name: str, m: Mapping[str, Any]) -> list[Any]:
        def value(found: Mapping[str, Any], key: str) -> str:
            return number(found[key]["value"] if key in found else None)

        tests = [p_value(m[test] and m[test]["p_holm"]) for test in ("against_default", "against_best")]
        outside = [value(found, keys[0]) for found in m["external"].values()]
        scores = [number(m["inner_score"]), *(value(m["test"], key) for key in keys), *outside]
        return [name, *scores, *tests, f"{m['training_seconds']:.1f}+{m['thinking_seconds']:.1f}"]

    header = [
        "Method",
        "Inner",
        *map(measure_name, keys),
        *summary["external"],
        "p, default",
        "p, best",
        "Seconds",
    ]
    title = f"Methods, tuned for {measure_name(summary['metric'])}"
    made = table(title, header, (row(name, m) for name, m in summary["methods"].items()))
    made.columns[0].no_wrap, made.collapse_padding, made.pad_edge = True, True, False
    made.caption = f"Paired tests of {MEASURES[keys[0]]}, Holm-adjusted. Seconds: training + thinking."
    made.caption_justify = "left"
    return made


def as_text(view: RenderableType, width: int = 110) -> str:
    page = io.StringIO()
    Console(file=page, width=width, force_jupyter=False, color_system=None).print(view)
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())
