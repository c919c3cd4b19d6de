import json

import numpy as np
import pytest

from gputune.data import case_mix, load_external, matrix, profile
from gputune.options import TableOptions
from tests.data.tables import clinic, load, load_column


def test_the_profile_agrees_with_pandas(monkeypatch):
    monkeypatch.setattr(matrix, "_BLOCK_CELLS", 1)
    frame = clinic(2000)
    _, _, lab, site, *_ = json.loads(json.dumps(profile(load(frame)), allow_nan=False))
    expected = [frame.lab.isna().mean(), frame.lab.mean(), frame.lab.std()]
    assert [lab["missing"], lab["mean"], lab["sd"]] == pytest.approx(expected, abs=1e-7)
    assert {e["level"]: e["share"] for e in site["levels"]} == frame.site.value_counts(
        normalize=True
    ).to_dict()


def test_what_few_rows_hold_is_not_shown():
    (entry,) = profile(load_column(["u"] * 50 + ["v"] * 30 + ["w"] * 19 + ["rare"]))
    assert [level["level"] for level in entry["levels"]] == ["u", "v"]
    assert entry["other"] == 0.2
    (entry,) = profile(load_column([41.5] + [None] * 99))
    assert (entry["mean"], entry["sd"], entry["missing"]) == (None, None, 0.99)


def test_case_mix():
    frame = clinic(400).assign(constant=1)
    dataset = load(frame)
    later = frame.assign(cost=frame.cost + frame.cost.std(), lab=np.nan, site="Zürich")
    mix = case_mix(dataset, load_external(later, dataset.schema, TableOptions()))
    age, cost, lab, site, *_, constant = json.loads(json.dumps(mix, allow_nan=False))
    assert (age["difference"], cost["difference"], constant["difference"]) == (0, pytest.approx(1), 0)
    assert (lab["external_missing"], lab["external_mean"], lab["difference"]) == (1, None, None)
    assert site["mean"] == (frame.site == site["level"]).mean()
    assert site["external_mean"] == (site["level"] == "Zürich")
