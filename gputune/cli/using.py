"""`predict` and `report`: the commands that use a finished run."""

import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from gputune.cli.parser import options_of
from gputune.data import encode, write_csv
from gputune.errors import InputError
from gputune.results.model import prediction_columns
from gputune.results.run import load


def predict(args: Namespace) -> None:
    run, out = load(args.run), args.out and Path(args.out)
    if out and (out.is_dir() or not out.parent.is_dir()):
        raise InputError(f"--out must name a file in a folder that exists, not {out}.")
    if out and out.resolve() == Path(args.data).resolve():
        raise InputError(f"--out {out} would overwrite the data. Name another file.")
    options = options_of(args)
    schema = replace(run.schema, na=(*run.schema.na, *(mark.strip() for mark in options.na)))
    x, notices = encode(args.data, schema, options.encoding)
    for notice in notices:
        print(notice, file=sys.stderr)
    table = pa.table(prediction_columns(run.model.predict(x), run.schema))
    if out and out.suffix == ".parquet":
        from pyarrow.parquet import write_table

        write_table(table, out)
    else:
        write_csv(table, out or sys.stdout.buffer)


def report(args: Namespace) -> None:
    print(load(args.run).report())
