"""The same table, saved or held differently, is the same dataset."""

import csv
import gzip
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from gputune.data import delimited, encode, load_arrays, sources
from gputune.errors import InputError
from gputune.options import TableOptions
from tests.data.tables import clinic, load, saved

FRAME = clinic()


def as_csv(**options):
    return FRAME.to_csv(index=False, lineterminator="\n", **options)


@pytest.fixture(scope="module")
def clean():
    return load(FRAME)


def test_the_clean_table_is_understood(clean):
    kinds = [column.kind for column in clean.schema.columns]
    assert kinds == ["number", "number", "number", "category", "number", "date"]
    assert clean.schema.columns[0].name == "age <65 [é]"
    assert clean.schema.columns[3].levels == ("None", "St. Gallen, Ost", "Zürich", 'the "new" one')
    assert clean.x.dtype == np.float32 and clean.x.flags.c_contiguous
    assert_array_equal(clean.x[:, :3], FRAME.iloc[:, :3].to_numpy(np.float32))
    assert_array_equal(clean.x[:, 5], (FRAME.seen - pd.Timestamp("1970")).dt.days)
    assert_array_equal(clean.y, FRAME.y == "yes")


TEXTS = {
    "plain": as_csv(),
    "semicolons and decimal commas": as_csv(sep=";", decimal=","),
    "tabs": as_csv(sep="\t"),
    "bars": as_csv(sep="|"),
    "byte-order mark": "\ufeff" + as_csv(),
    "CRLF": as_csv().replace("\n", "\r\n"),
    "CR": as_csv().replace("\n", "\r"),
    "blank lines": as_csv().replace("\n", "\n\n"),
    "empty rows below": as_csv() + ",,,,,,\n,,,,,,\n  \n",
    "title": "Clinic export, 2024\n\n" + as_csv(),
    "padded title": "Clinic export,,,,,,\n,,,,,,\n" + as_csv(),
    "separator hint": "sep=;\n" + as_csv(sep=";"),
    "padded cells": as_csv(sep=";").replace(";", " ;").replace(";Z", ";  Z"),
    "all quoted": as_csv(quoting=csv.QUOTE_ALL),
    "delimiter after each line": as_csv().replace("\n", ",\n"),
    "delimiter after each row": as_csv().replace("\n", ",\n").replace(",\n", "\n", 1),
    "delimiter after the header": as_csv().replace("\n", ",\n", 1),
    "saved index": FRAME.to_csv(),
    "marks": as_csv(na_rep="?"),
    "day first": as_csv(date_format="%d/%m/%Y"),
    "month first": as_csv(date_format="%m/%d/%Y"),
    "month names": as_csv(date_format="%d%b%Y"),
    "capital truth values": as_csv().replace("True", "TRUE").replace("False", "FALSE"),
    "decomposed accents": as_csv().replace("ü", "u\u0308").replace("é", "e\u0301"),
}


@pytest.mark.parametrize("form", TEXTS)
def test_a_text_file_in_any_dialect(form, clean, tmp_path):
    path = saved(tmp_path, TEXTS[form])
    assert load(path).fingerprint == clean.fingerprint
    assert_array_equal(encode(path, clean.schema)[0], clean.x)


def to_sheets(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Read me": ["notes"]}).to_excel(book, sheet_name="notes")
        FRAME.to_excel(book, sheet_name="data", index=False, startrow=2)


def to_folder(path):
    path.mkdir()
    FRAME[:25].to_parquet(path / "0.parquet", index=False)
    FRAME[25:].astype({"age <65 [é]": float}).to_parquet(path / "1.parquet", index=False)


FILES = {
    "t[1]*.csv.gz": lambda path: path.write_bytes(gzip.compress(as_csv().encode())),
    "t.parquet": FRAME.to_parquet,
    "indexed.parquet": FRAME.set_axis(np.arange(60) // 2).to_parquet,
    "t.feather": FRAME.to_feather,
    "t.xlsx": to_sheets,
    "folder": to_folder,
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_in_any_format(name, clean, tmp_path):
    FILES[name](tmp_path / name)
    dataset = load(tmp_path / name)
    assert (dataset.fingerprint, dataset.name) == (clean.fingerprint, name)


def test_parquet_read_one_column_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "_SMALL_BYTES", 0)
    frame = FRAME.rename(columns={"lab": ".lab.1"}).assign(grade=pd.Categorical([1, 2, 3] * 20))
    frame.to_parquet(tmp_path / "t.parquet", row_group_size=7)
    assert load(tmp_path / "t.parquet").fingerprint == load(frame).fingerprint


def test_subfolders_are_a_column_and_files_must_agree(tmp_path):
    FRAME.to_parquet(tmp_path, partition_cols=["y"], index=False)
    assert load(tmp_path).y.sum() == (FRAME.y == "yes").sum()
    FRAME[["cost"]].to_parquet(tmp_path / "y=yes" / "z.parquet")
    with pytest.raises(InputError, match="same columns"):
        load(tmp_path)


def test_stata_and_sas(tmp_path):
    frame = FRAME[["cost", "lab", "site", "y"]]
    frame.astype({"site": "category"}).to_stata(tmp_path / "t.dta", write_index=False, version=118)
    assert load(tmp_path / "t.dta").fingerprint == load(frame).fingerprint
    frame = frame.assign(zero=np.arange(60.0) % 2)
    pytest.importorskip("pyreadstat").write_xport(frame, tmp_path / "t.xpt", file_format_version=5)
    assert load(tmp_path / "t.xpt").fingerprint == load(frame).fingerprint


HOLDERS = {
    "arrow": pa.table,
    "batch": pa.RecordBatch.from_pandas,
    "polars": lambda frame: pytest.importorskip("polars").from_pandas(frame),
    "lazy": lambda frame: (
        pytest.importorskip("polars").from_pandas(frame.astype({"site": "category"})).lazy()
    ),
    "dict": lambda frame: frame.to_dict("list"),
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow-backed": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda frame: frame.astype(object),
    "text": lambda frame: frame.astype(str),
    "categories": lambda frame: frame.astype({"site": pd.CategoricalDtype(["unused", *set(frame.site)])}),
    "sparse": lambda frame: frame.astype({"lab": pd.SparseDtype(float)}),
    "time zone": lambda frame: frame.assign(
        seen=frame.seen.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    ),
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_a_table_in_memory(holder, clean):
    frame = clinic()
    assert load(HOLDERS[holder](frame)).fingerprint == clean.fingerprint
    assert frame.equals(FRAME)


@pytest.mark.gpu
def test_tables_and_arrays_on_a_gpu(clean):
    import cupy

    x, options = clean.x[:, :3], TableOptions(task="binary")
    on_device = load_arrays(cupy.asarray(x), cupy.asarray(clean.y), options)
    assert on_device.fingerprint == load_arrays(x, clean.y, options).fingerprint
    assert load(pytest.importorskip("cudf").from_pandas(FRAME)).fingerprint == clean.fingerprint


def test_arrays_dense_and_sparse():
    from scipy import sparse

    x, y = np.column_stack([np.arange(20.0), np.arange(20) % 3]), ["a", "b"] * 10
    for form in (
        x,
        x.astype(int),
        np.asfortranarray(x),
        x.tolist(),
        sparse.csr_matrix(x),
        sparse.coo_array(x),
    ):
        dataset = load_arrays(form, y, TableOptions(task="binary"), weight=np.ones(20), group=y)
        assert_array_equal(dataset.x, x)  # the first column numbers the rows, and is kept
        assert_array_equal(encode(form, dataset.schema)[0], x)
    assert [column.name for column in dataset.schema.columns] == ["x0", "x1"]
    assert_array_equal(dataset.group, [0, 1] * 10)
    with pytest.raises(InputError, match="20 rows of predictors, but 19 of y"):
        load_arrays(x, y[1:], TableOptions())
    with pytest.raises(InputError, match="rows and columns"):
        load_arrays(x[:, 0], y, TableOptions())


def test_a_predictor_may_share_its_name_with_a_separate_outcome():
    dataset = load_arrays(pd.DataFrame({"y": [5, 3, 9]}), np.array([[1.5], [2], [3]]), TableOptions())
    assert (dataset.x.ravel().tolist(), dataset.y.tolist()) == ([5, 3, 9], [1.5, 2, 3])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(encoding, clean, tmp_path):
    path = saved(tmp_path, as_csv().encode(encoding))
    with pytest.raises(InputError, match="--encoding"):
        load(path)
    assert load(path, encoding=encoding).fingerprint == clean.fingerprint


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "t.csv", "is empty"),
        ("a,y\n", "t.csv", "has no rows"),
        ("a,b,y\n1,2,0\n3,4,5,1\n6,7,1\n8,9,0\n", "t.csv", "4 cells where the header has 3: '3,4,5,1'"),
        ("a,y\n1,0\n2,1,9\n3,0,9\n4,1,9\n", "t.csv", "3 cells where the header has 2"),
        ("a,y\n1,0\n2,1\n3,0\nSource: us\n", "t.csv", "'Source: us'"),
        ('y,a\n0,u\n1,"v\n0,w\n1,u\n', "t.csv", "holds whole lines"),
        ("a,a,y\n1,2,0\n3,4,1\n", "t.csv", "2 columns named 'a'"),
        ("a,Y\n1,n\n2,y\n3,n\n4,y\n", "t.csv", "no column 'y'.*Did you mean 'Y'"),
        ("a;y\n1.500;0\n900;1\n", "t.csv", "'1.500' in row 1.*decimals or thousands"),
        ('a,b,y\n"1,2",0.5,0\n3,1.5,1\n', "t.csv", "'1,2' in row 1.*decimal points"),
        ("a,y\n1,0\n1e39,1\n", "t.csv", "'a' has .* in row 2"),
        *(("a,y\n1,0\n", f"t.{suffix}", "Cannot read") for suffix in ("parquet", "xlsx", "dta", "gz", "zip")),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(content, name, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load(saved(tmp_path, content, name))


def test_a_path_is_only_ever_a_local_file(tmp_path):
    saved(tmp_path, as_csv())
    with pytest.raises(InputError, match=r"There is no file .*Did you mean 't\.csv'"):
        load(tmp_path / "*.csv")


def test_the_rest_of_the_table_settles_thousands(tmp_path):
    for text in ("a;b;y\n1.500;0,5;0\n900;2;1\n", 'a,b,y\n"1,500",0.5,0\n900,2,1\n'):
        assert load(saved(tmp_path, text)).x.tolist() == [[1500, 0.5], [900, 2]]


def test_cells_far_down_may_differ_from_the_top(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_TOP_BYTES", 200)
    top = "a,y\n" + "0,0\n1,1\n" * 100
    assert load(saved(tmp_path, top + "300.5,1\n")).x[-1, 0] == 300.5
    with pytest.raises(InputError, match="'<5' in row 201"):
        load(saved(tmp_path, top + "<5,1\n"))
    with pytest.raises(InputError, match="--encoding"):
        load(saved(tmp_path, top.encode() + b"\xe9,1\n"))


def test_empty_rows_within_keep_their_place(tmp_path):
    path = saved(tmp_path, "Title\na,b,y\n1,2,0\n,,\n3,4,1\n,,\n")
    dataset = load(path)
    assert dataset.rows.tolist() == [0, 2]
    assert [notice.split()[:3] for notice in dataset.notices] == [
        ["Skipped", "1", "line"], ["Skipped", "1", "empty"], ["Left", "out", "1"],
    ]  # fmt: skip
    x, notices = encode(path, dataset.schema)
    assert len(x) == 3 and "Every predictor is missing in 1 row." in notices


WORDS = st.text("ab ,;|\t\"'#é\\", max_size=5).map(lambda text: f"w{text}w")
NUMBERS = st.floats(-1e6, 1e6).map(lambda value: round(value, 2) + 0.0)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(NUMBERS, WORDS), min_size=2, max_size=8),
    st.sampled_from([",.", ";,", ";.", "\t.", "\t,"]),
)
def test_any_saved_table_reads_back(rows, dialect):
    frame = pd.DataFrame(rows, columns=["a", "b"]).assign(y=np.arange(len(rows)) % 2)
    with tempfile.TemporaryDirectory() as folder:
        path = saved(Path(folder), frame.to_csv(index=False, sep=dialect[0], decimal=dialect[1]))
        assert load(path).fingerprint == load(frame).fingerprint
