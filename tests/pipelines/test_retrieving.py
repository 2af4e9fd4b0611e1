import json

import pyarrow as pa
import pytest
import typer
from typer.testing import CliRunner

from fgray.cli import retrieval
from fgray.core.errors import FgrayError
from fgray.pipelines.indexing import index
from fgray.pipelines.retrieving import retrieve
from fgray.retrieval.retriever import Retriever

TOWNS = [
    f"{first}{second}"
    for first in ("Ash", "Bel", "Cor", "Dun")
    for second in ("ton", "by", "ford", "wick", "mere")
]
ROWS = pa.table(
    {
        "id": TOWNS,
        "claim": [f"Floods reach {town}" for town in TOWNS],
        "text": [
            f"Floods reached {town} on Monday. Schools in {town} closed, and {town} bridge fell."
            for town in TOWNS
        ],
        "date": [f"2021-03-{day:02}" for day in range(1, 21)],
    }
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return index(ROWS, tmp_path_factory.mktemp("index"), dense=False).folder


def test_batch_on_ray_keeps_input_order_and_no_row_gets_its_own_article(shared_ray, folder, tmp_path):
    results = retrieve(ROWS, folder, out=tmp_path / "facts.jsonl", ray_above=0)
    assert list(results) == Retriever(folder)(ROWS)
    for result in results:
        assert len({document.id for document in result.documents} - {result.id}) == 10
    assert [json.loads(line)["id"] for line in (tmp_path / "facts.jsonl").read_text().splitlines()] == TOWNS


def test_interrupted_batch_goes_on_unless_its_settings_changed(folder, tmp_path, monkeypatch):
    seen, call, out = [], Retriever.__call__, tmp_path / "facts.jsonl"

    def failing_once(self, rows):
        seen.extend(rows["id"].to_pylist())
        if len(seen) == 16:
            raise KeyboardInterrupt
        return call(self, rows)

    monkeypatch.setattr(Retriever, "__call__", failing_once)
    for facts, again in (5, TOWNS[8:]), (4, TOWNS):
        seen.clear()
        with pytest.raises(KeyboardInterrupt):
            retrieve(ROWS, folder, out=out)
        results = retrieve(ROWS, folder, out=out, facts=facts)
        assert seen[16:] == again
        assert list(results) == call(Retriever(folder, facts=facts), ROWS)


def test_missing_index_is_reported_before_the_input_is_read(tmp_path):
    with pytest.raises(FgrayError, match="There is no index"):
        retrieve(tmp_path / "absent.csv", tmp_path)


def test_command_passes_on_its_filters_and_counts(folder):
    app = typer.Typer()
    app.command()(retrieval.retrieve)
    options = ["--before", "2021-03-05", "--after", "2021-03-01", "--facts", "1", "--method", "bm25"]
    output = (
        CliRunner().invoke(app, ["--index", str(folder), "--text", "Floods reach Ashford", *options]).stdout
    )
    result = json.loads(output)
    assert [document["id"] for document in result["documents"]] == ["Ashford", "Ashby", "Ashwick"]
    assert [fact["text"] for fact in result["facts"]] == ["Floods reached Ashford on Monday."]
