"""Whole reports, of every kind of run."""

import json
import re
import shutil
import subprocess
import sys
from html import unescape

import numpy as np
import pytest

import gputune
from gputune.results.measures import MEASURES, interval, number, p_value
from tests.support import GRID, compare, make_table, tune

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")

SCRIPT = "<script>alert(1)</script>"
NO_NETWORK = (
    "--disable-background-networking --disable-component-update --disable-sync --no-first-run --disable-quic"
)


def text_of(page):
    html = re.sub(r"<style>.*</style>", "", page.read_text("utf-8"), flags=re.DOTALL)
    text = " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())
    assert not re.search(r"\bNone\b|>(nan|inf)\b", html)
    return text


def figures_of(page):
    svg, pdf = ({f.stem for f in (page.parent / "figures").glob(f"*.{kind}")} for kind in ("svg", "pdf"))
    assert svg == pdf
    return svg


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """A saved binary run in which every name of the user's is markup, mathtext or a path."""

    def table(seed):
        made = make_table(240, seed=seed).rename(columns={"a": SCRIPT, "b": r"$\frac{$ 年齢"})
        made["site"] = np.resize([SCRIPT, "$x^$", "=1+1"], 240)
        made.loc[:2, "site"], made.loc[::7, "c"] = "tiny clinic", np.nan
        return made.assign(y=np.where(made["y"], SCRIPT, "well"))

    folder = tmp_path_factory.mktemp("hostile") / "run"
    tune(
        table(0),
        positive=SCRIPT,
        subgroup="site",
        external={f"../{SCRIPT}": table(1)},
        report=True,
        out=folder,
    )
    return folder


def test_a_browser_shows_the_summary_offline_and_users_text_as_text(hostile):
    from playwright.sync_api import sync_playwright

    summary, url = (
        json.loads((hostile / "summary.json").read_text("utf-8")),
        (hostile / "report.html").as_uri(),
    )
    events, requests = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=NO_NETWORK.split()
        )
        page = browser.new_page(viewport={"width": 390, "height": 800})
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda found: events.append(found))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(url)
        rows = [" ".join(row.split()) for row in page.locator("tr").all_inner_texts()]
        assert page.locator("script").count() == 0
        assert page.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True] * 11
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert f"the event is “{SCRIPT}”" in page.inner_text("#data")
        assert f"External: ../{SCRIPT}" in page.inner_text("#performance")
        assert all(SCRIPT in page.inner_text(section) for section in ("#subgroups", "#importance"))
    assert not events
    assert [r for r in requests if not r.startswith("data:")] == [url]
    for assessment in summary["assessment"], *summary["external"].values():
        for key, found in assessment.items():
            assert any(row.startswith(f"{MEASURES[key]} {interval(found)}") for row in rows), key
    gaps = [baseline["differences"]["auc"] for baseline in summary["baselines"].values()]
    assert " ".join(["AUC", *(f"{interval(gap)} {p_value(gap['p_value'])}" for gap in gaps)]) in rows


def test_file_names_are_ours_and_tiny_subgroups_stay_out(hostile):
    each = {"roc", "calibration", "decision", "subgroups"}
    expected = each | {f"{name}-external-1" for name in each} | {"trials", "parameters", "importance"}
    assert figures_of(hostile / "report.html") == expected
    assert [path.name for path in hostile.parent.iterdir()] == ["run"]
    assert (hostile / "figures/roc.pdf").read_bytes().startswith(b"%PDF")
    assert "<script" not in re.sub("<!--.*?-->", "", (hostile / "figures/importance.svg").read_text("utf-8"))
    text = text_of(hostile / "report.html")
    assert "tiny clinic" not in text and "Not shown: 1 small subgroup" in text


def test_a_loaded_run_gives_the_same_words_with_no_pyplot_or_changed_settings(hostile, tmp_path):
    code = (
        "import sys, gputune, matplotlib; before = repr(dict.items(matplotlib.rcParams));"
        "gputune.load(sys.argv[1]).report(sys.argv[2]);"
        "assert repr(dict.items(matplotlib.rcParams)) == before and 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, hostile, tmp_path / "new"], check=True)
    assert text_of(tmp_path / "new/report.html") == text_of(hostile / "report.html")


def test_a_weighted_grouped_repeated_regression(tmp_path):
    table = make_table(task="regression").assign(w=np.resize([0, 1, 2.5], 180), who=np.arange(180) // 2)
    run = tune(table, weight="w", group="who", repeats=2, report=True)
    text = text_of(page := run.report(tmp_path))
    assert figures_of(page) == {"calibration", "errors", "trials", "parameters", "importance"}
    assert f"expect an RMSE of about {number(run.summary['assessment']['rmse']['value'])}" in text
    for words in "Ridge regression", "sampling weights in “w”", "bootstrap of groups", "over repeats":
        assert words in text
    assert "AUC" not in text


def test_classes_in_time_with_an_external_table_that_lacks_one(tmp_path):
    table, later = make_table(task="multiclass").assign(day=range(180)), make_table(60, "multiclass", seed=1)
    run = tune(table, time="day", external={"later": later[later["y"] != "mid"]}, space={"n_estimators": 4})
    text = text_of(page := run.report(tmp_path))
    assert figures_of(page) == {
        "roc",
        "calibration",
        "roc-external-1",
        "calibration-external-1",
        "importance",
    }
    assert f"mid {interval(run.summary['classes']['mid']['auc'])}" in text
    for words in "later in “day”", "Only one set of parameters", "made with --no-report":
        assert words in text
    assert "bands" not in text and "Poisson bootstrap" not in text


def test_compare_gives_every_method_its_results(tmp_path):
    space = {"learning_rate": {"low": 0.05, "high": 0.5, "log": True}, "n_estimators": 5}
    run = compare(make_table(400), ["random", "qmc"], trials=3, space=space, report=True)
    text = text_of(page := run.report(tmp_path))
    assert figures_of(page) >= {"methods", "methods-roc", "methods-calibration", "trials", "importance"}
    for name, method in run.summary["methods"].items():
        for keys in (
            ("auc", "accuracy", "sensitivity", "specificity", "ppv", "npv"),
            ("ici", "e50", "e90", "emax"),
        ):
            assert " ".join([name, *(interval(method["test"][key]) for key in keys)]) in text
        if test := method["against_default"]:
            assert f"{name} {interval(test)} {p_value(test['p_holm'])}" in text
    assert "Penalised logistic" in text and "two methods share" in text


def test_tuning_alone_claims_no_performance_and_shows_failures_and_class_weights(tmp_path):
    def fussy(y, p):
        return np.nan if np.ptp(p) < 0.01 else float(np.mean((y - p) ** 2))

    space = GRID | {"learning_rate": [1e-4, 0.3], "scale_pos_weight": 3}
    run = tune(
        make_table(),
        assess="none",
        inner=2,
        space=space,
        metric=gputune.metrics.custom(fussy, maximise=False),
    )
    text = text_of(page := run.report(tmp_path))
    assert figures_of(page) == {"trials", "parameters", "importance"}
    assert "<!-- Failed -->" in (tmp_path / "figures/trials.svg").read_text("utf-8")
    for words in "cannot say how well", "trial(s) failed", "distorts predicted risks":
        assert words in text
    assert "expect" not in text


def test_a_model_with_no_splits_on_an_external_table_with_no_events(tmp_path):
    table = make_table()
    space = {"n_estimators": 2, "gamma": 1e6}
    run = tune(table, assess="none", inner=2, space=space, external={"healthy": table[table["y"] == 0]})
    text = text_of(run.report(tmp_path))
    assert "too much alike, to give the AUC" in text and "has no splits" in text
