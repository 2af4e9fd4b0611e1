"""Artefacts and results on a real S3 server, seen from the caches of two nodes."""

import json
import pickle
import shutil
from pathlib import Path

import pyarrow as pa
import pytest

import fgray
from fgray.core.artefact import building, open_artefact
from fgray.core.mirror import children, keep, local_path, stored_bytes, stored_files
from fgray.core.storage import published, publishing
from fgray.pipelines import batches

CLAIMS = ["The Marlpit levee failed and flooded Dunnowick.", "Wolves have come back to the valley."]


@pytest.fixture
def on_node(s3, tmp_path, monkeypatch):
    def move(name):
        monkeypatch.setenv("FGRAY_CACHE", str(tmp_path / name))

    move("first")
    return move


@pytest.fixture
def place(request):
    return f"s3://news/{request.node.name}"


def build(place, content):
    with building(place, "model", "0" * 16) as under_way:
        (under_way.part / "weights").write_bytes(content)
        (under_way.scratch / "spare").write_bytes(content)
        keep(under_way.scratch)
        under_way.commit(settings={}, inputs={}, pretrained={}, results={})


def put(s3, place, content=b"theirs"):
    with s3.open_output_stream(place.removeprefix("s3://")) as stream:
        stream.write(content)


def test_a_path_sent_to_another_node_is_in_that_nodes_cache(on_node, place, tmp_path):
    sent = pickle.dumps(local_path(place) / "a b")
    on_node("second")
    assert (f"{pickle.loads(sent)}", pickle.loads(sent).is_relative_to(tmp_path / "second")) == (
        f"{place}/a b",
        True,
    )


def test_a_node_sees_each_new_build_and_keeps_no_old_one(on_node, place, tmp_path):
    for content in (b"old", b"new"):
        on_node("first")
        build(place, content)
        on_node("second")
        assert open_artefact(place, "model").file("weights").read_bytes() == content
    assert len(list((tmp_path / "second").rglob("weights"))) == 1
    assert sorted(file.name for file in stored_files(local_path(place))) == [
        ".fgray-model",
        "manifest.json",
        "weights",
    ]


def test_a_file_is_fetched_once_unless_its_copy_is_damaged(on_node, place):
    build(place, b"weights")
    on_node("second")
    copy = open_artefact(place, "model").file("weights")
    first = copy.stat().st_ino
    assert open_artefact(place, "model").file("weights").stat().st_ino == first
    copy.write_bytes(b"WEIGHTS")
    assert open_artefact(place, "model").file("weights").read_bytes() == b"weights"


def test_what_was_deleted_from_the_store_is_gone_from_the_cache_too(on_node, place, s3):
    build(place, b"weights")
    s3.delete_dir(place.removeprefix("s3://"))
    with pytest.raises(fgray.FgrayError, match="There is no model in s3://"):
        open_artefact(place, "model")


def test_a_half_uploaded_folder_is_not_finished(on_node, place, s3):
    put(s3, f"{place}/half/file")
    with publishing(local_path(place) / "whole") as scratch:
        (scratch / "file").touch()
    assert published(local_path(place)) == {local_path(place) / "whole"}


def test_others_objects_and_the_input_are_never_written_over(on_node, place, s3):
    put(s3, f"{place}/texts.csv", b"text\nOne.\n")
    with pytest.raises(fgray.FgrayError, match="is not an fgray model"):
        build(place, b"")
    with pytest.raises(fgray.FgrayError, match="is also the input"):
        fgray.detect(f"{place}/texts.csv", out=f"{place}/texts.csv")
    assert children(local_path(place)) == {local_path(place) / "texts.csv"}


def test_a_missing_bucket_is_named_before_the_work(on_node):
    with pytest.raises(fgray.FgrayError, match="Cannot use s3://absent/"):
        fgray.detect(["One."], out="s3://absent/verdicts.csv")


def test_an_index_is_appended_to_and_searched_from_other_nodes(on_node, place, sample, tmp_path):
    rows = pa.Table.from_pylist(sample).select(["id", "article"])
    for node, part in enumerate([rows[:20], rows[20:40]]):
        on_node(str(node))
        for out in (place, tmp_path / "local"):
            fgray.index(part, out, append=True)
    on_node("reader")
    assert list(fgray.retrieve(CLAIMS, place)) == list(fgray.retrieve(CLAIMS, tmp_path / "local"))
    names = [
        {str(f.relative_to(top)) for f in stored_files(top)}
        for top in (local_path(place), tmp_path / "local")
    ]
    assert {Path(name).name for name in names[0] ^ names[1]} == {".whole", ".lock"}


def test_a_stopped_batch_goes_on_from_another_node(on_node, place, monkeypatch, tmp_path):
    call, seen = batches._UnitWorker.__call__, []

    def stopping(self, unit):
        seen.append(unit.start)
        if seen == [0, 32]:
            raise KeyboardInterrupt
        return call(self, unit)

    monkeypatch.setattr(batches._UnitWorker, "__call__", stopping)
    with pytest.raises(KeyboardInterrupt):
        fgray.detect(["Short."] * 70, out=f"{place}/verdicts.jsonl")
    shutil.rmtree(tmp_path / "first")
    on_node("second")
    fgray.detect(["Short."] * 70, out=f"{place}/verdicts.jsonl")
    (file,) = stored_files(local_path(place))
    assert [json.loads(line)["id"] for line in stored_bytes(file).splitlines()] == list(map(str, range(70)))
    assert seen == [0, 32, 32, 64]
