import csv
import io

import pyarrow as pa

from gputune.data import write_csv


def test_formulas_stay_text_and_numbers_are_untouched(tmp_path):
    labels = ["=1+1", "@SUM(A1)", "-2+3", " =A1", "-1", "+", 'a,"b"', None]
    table = pa.table({"=head": pa.array(labels).dictionary_encode(), "prediction": [-0.1234567890123] * 8})
    stream = io.BytesIO()
    write_csv(table, stream)
    write_csv(table, tmp_path / "p.csv")
    assert (tmp_path / "p.csv").read_bytes() == stream.getvalue()
    header, *rows = csv.reader(io.StringIO(stream.getvalue().decode()))
    assert header == ["'=head", "prediction"]
    assert [row[0] for row in rows] == ["'=1+1", "'@SUM(A1)", "'-2+3", "' =A1", "-1", "+", 'a,"b"', ""]
    assert {row[1] for row in rows} == {"-0.1234567890123"}
