import csv
import json
import os
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from fgray.core.errors import FgrayError
from fgray.core.records import Detected, Fact, Generated, Span, WatermarkTest
from fgray.corpus.writer import check_output, schema_of, write_rows

ABSTAINED = Detected(
    id="007", verdict="abstain", score=None, p_value=None, reason="Zoë\n", spans=[], watermark=None
)
CAUGHT = Detected(
    id="8",
    verdict="machine",
    score=-0.1,
    p_value=1e-9,
    reason="",
    spans=[Span(start=0, end=4, score=0.5)],
    watermark=WatermarkTest(z=4.0, p_value=0.25),
)


def write_results(results, record, out):
    write_rows((result.model_dump() for result in results), schema_of(record), out)


def test_jsonl_and_parquet_hold_the_records_exactly(tmp_path):
    for name in ("a.jsonl", "a.parquet"):
        write_results([ABSTAINED, CAUGHT], Detected, tmp_path / name)
    expected = [ABSTAINED.model_dump(), CAUGHT.model_dump()]
    assert list(map(json.loads, (tmp_path / "a.jsonl").read_bytes().splitlines())) == expected
    assert pq.read_table(tmp_path / "a.parquet").to_pylist() == expected


def test_parquet_schema_does_not_depend_on_the_values(tmp_path):
    for name, records in {"none": [], "nulls": [ABSTAINED], "full": [CAUGHT]}.items():
        write_results(records, Detected, tmp_path / f"{name}.parquet")
    assert len({str(pq.read_schema(path)) for path in tmp_path.iterdir()}) == 1


@pytest.mark.parametrize("formula", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1"])
def test_formula_stays_text_in_a_csv(tmp_path, formula):
    fact = Fact(text="Dam holds.", document_id="1", score=0.5)
    record = Generated(id="007", claim=formula, text='a,"b"\nc', facts=[fact], model="m", seed=-1)
    write_results([record], Generated, tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["id"], row["claim"], row["text"], row["seed"]) == ("007", f"'{formula}", record.text, "-1")
    assert json.loads(row["facts"]) == [fact.model_dump()]


def test_failed_write_leaves_the_old_file(write, tmp_path):
    def records():
        yield CAUGHT
        raise KeyboardInterrupt

    old = write("a.jsonl", "old")
    with pytest.raises(KeyboardInterrupt):
        write_results(records(), Detected, old)
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(old, "old")]


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ("a.xlsx", r"Name a \.jsonl, \.parquet or \.csv file"),
        ("input.csv/a.csv", "Cannot write to"),
        ("link.csv", "is also the input"),
        ("hf://news/a.csv", "Cannot store anything"),
        (Path("s3://news/a.csv"), "a string like s3://"),
    ],
)
def test_bad_output_is_refused(write, tmp_path, monkeypatch, out, message):
    monkeypatch.chdir(tmp_path)
    os.link(write("input.csv", "text"), "link.csv")
    with pytest.raises(FgrayError, match=message):
        check_output(out, ["input.csv"])
