"""`--dry-run` and `bench`."""

import json

import pytest

from gputune.cli import main
from tests.support import make_table


def printed(capsys, *words):
    assert main([*map(str, words), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    "command", [["tune", "--method=grid"], ["compare", "--methods=random", "--trials=3"]]
)
def test_a_dry_run_counts_the_fits_of_the_run_and_writes_nothing(command, tmp_path, capsys):
    make_table().to_parquet(tmp_path / "t.parquet")
    (tmp_path / "s.toml").write_text("max_depth = [2, 3]\nn_estimators = [3, 6]")
    words = [
        *command,
        tmp_path / "t.parquet",
        "--target=y",
        "--space",
        tmp_path / "s.toml",
        "--out",
        tmp_path / "run",
    ]
    foreseen = printed(capsys, *words, "--dry-run")
    assert not (tmp_path / "run").exists()
    fits = printed(capsys, *words, "--no-report")["fits"]
    assert foreseen["requested"] == fits["requested"]
    assert fits["trained"] <= foreseen["trained"] <= 2 * fits["trained"]
    assert foreseen["seconds"] > 0 and foreseen["memory_bytes"] > 0


def test_a_dry_run_of_the_default_prints_the_plan(tmp_path, capsys):
    make_table().to_parquet(tmp_path / "t.parquet")
    assert main(["tune", str(tmp_path / "t.parquet"), "--target=y", "--dry-run"]) == 0
    text = capsys.readouterr().out
    assert all(
        part in text for part in ("5 outer folds", "auto", "requested", "Estimated time", "Estimated memory")
    )


def test_bench_gives_consistent_rates_for_each_number_of_workers(capsys):
    found = printed(capsys, "bench", "--rows=200", "--workers=2", "--device=cpu")
    assert [row["fits_at_once"] for row in found["scaling"]] == [1, 2]
    assert found["rounds_per_second"] == pytest.approx(60 * found["fits_per_second"])
    assert 120 <= found["row_rounds_per_second"] / found["rounds_per_second"] <= 200
    assert set(found["seconds"]) == {"loading", "quantising", "training", "scoring", "waiting"}
    assert found["hardware"]["cores"] >= 1 and "xgboost" in found["versions"]
