"""The manual's examples run, and its reference and links are whole."""

import re
import shlex
from pathlib import Path

import pytest

from gputune.cli import main
from gputune.cli.parser import EXAMPLES, FLAGS, parser
from gputune.search.methods import METHODS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUN = ("tutorial.md", "nested-resampling.md", "metrics.md", "python.md", "run-folder.md")
BLOCK = re.compile(r"^```(\w+)(?: title=(\S+))?\n(.*?)^```", re.M | re.S)


def commands(text):
    lines = text.replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("gputune ")]


@pytest.mark.parametrize("name", RUN)
def test_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, ran = {}, 0
    for language, title, code in BLOCK.findall((ROOT / "docs" / name).read_text("utf-8")):
        if title:
            Path(title).write_text(code)
        elif language == "python":
            exec(code, names)
            ran += 1
        elif language == "sh":
            assert [main(words) for words in commands(code)] == [0] * len(commands(code))
    assert ran


def test_every_command_in_the_manual_and_the_help_parses():
    blocks = [
        code for page in PAGES for kind, _, code in BLOCK.findall(page.read_text("utf-8")) if kind == "sh"
    ]
    typed = commands("\n".join([*blocks, *(line for lines in EXAMPLES.values() for line in lines)]))
    assert {parser().parse_args(words).command for words in typed} == set(EXAMPLES)


def test_the_reference_has_every_option_and_the_methods_page_every_method():
    reference, methods = (
        (ROOT / "docs" / name).read_text("utf-8") for name in ("reference.md", "methods.md")
    )
    assert [
        name for name in FLAGS if not re.search(f"`--(no-)?{name.replace('_', '-')}[ `]", reference)
    ] == []
    assert [name for name in METHODS if f"`{name}`" not in methods] == []


def test_links_lead_somewhere():
    links = [
        (page, link) for page in PAGES for link in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text("utf-8"))
    ]
    assert links and [link for page, link in links if not (page.parent / link).exists()] == []
