"""Puts the sections together, and writes the page and the figures."""

import io
import re
from base64 import b64encode
from collections.abc import Iterator
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from gputune.report.blocks import Block, Chart, Charts
from gputune.report.samples import samples_of
from gputune.report.sections import (
    comparison,
    curves,
    data,
    importance,
    methods,
    opening,
    performance,
    search,
)
from gputune.results.folder import replacing
from gputune.results.run import Run

_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def write_report(run: Run, folder: Path) -> Path:
    """Write report.html and figures/ in a folder, and give the page's path."""
    sections = {title: blocks for title, blocks in _sections(run) if blocks}
    charts = [c for blocks in sections.values() for b in blocks if isinstance(b, Charts) for c in b.charts]
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    images = {chart.name: _save(chart, folder / "figures") for chart in charts}
    templates = Environment(
        loader=PackageLoader("gputune.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["kind"] = lambda block: type(block).__name__
    templates.filters["anchor"] = lambda title: re.sub(r"\W+", "-", title.lower())
    page = templates.get_template("report.html").render(
        summary=run.summary, opening=opening.opening(run.summary), sections=sections, images=images
    )
    with replacing(folder / "report.html") as partial:
        partial.write_text(page, "utf-8")
    return folder / "report.html"


def _sections(run: Run) -> Iterator[tuple[str, list[Block]]]:
    summary, samples = run.summary, samples_of(run.summary)
    yield "Data", list(data.blocks(summary))
    yield "Search methods compared", list(comparison.blocks(run, samples))
    yield "Performance", list(performance.blocks(summary, samples))
    yield "Curves", list(curves.blocks(run, samples))
    yield "Subgroups", list(performance.subgroups(summary, samples))
    yield "Search", list(search.blocks(run))
    yield "Importance", list(importance.blocks(summary))
    yield "Runtime", list(methods.runtime(summary))
    yield "Methods", list(methods.blocks(summary))


def _save(chart: Chart, folder: Path) -> str:
    """Draw a chart once for each format, and give the SVG in base 64 for the page."""
    drawn = {}
    for kind, metadata in _UNDATED.items():
        buffer = io.BytesIO()
        chart.figure.savefig(buffer, format=kind, metadata=metadata, facecolor="white")
        drawn[kind] = buffer.getvalue()
        with replacing(folder / f"{chart.name}.{kind}") as partial:
            partial.write_bytes(drawn[kind])
    return b64encode(drawn["svg"]).decode()
