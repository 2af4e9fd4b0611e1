import gzip
import io
import json
import os
import pickle
import sys
import threading

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from fsspec.implementations.local import LocalFileSystem

from fgray.core.artefact import claim_folder
from fgray.core.errors import FgrayError
from fgray.corpus.reader import Files, open_corpus


def texts(rows):
    return [row["text"] for row in rows]


def parquet(*articles):
    sink = io.BytesIO()
    pq.write_table(pa.table({"article": list(articles)}), sink)
    return sink.getvalue()


def test_folders_globs_and_lists_are_read_in_order(read, write, tmp_path):
    second, first = write("news/b [2].csv", "text\nTwo."), write("news/a.parquet", parquet("One."))
    write("news/dataset_info.json", "{}")
    write("news/.cache/c.csv", "junk")
    (claim_folder(tmp_path / "news/index", "index") / "terms.json").write_text("[1]")
    for input in (tmp_path / "news", f"{tmp_path}/news/*", f"{tmp_path}/**/[ab]*.*", [first, second]):
        assert texts(read(input)) == ["One.", "Two."]
    assert texts(read(Files(second, first.as_uri()))) == ["Two.", "One."]


def test_folder_without_data_says_what_is_read(read, write, tmp_path):
    write("photo.png", "")
    with pytest.raises(FgrayError, match=r"holds nothing to read.*\.parquet"):
        read(tmp_path)


@pytest.mark.parametrize(
    "piped",
    [
        b"One.\nTwo.\n",
        b'{"text": "One."}\n{"text": "Two."}\n',
        b'["One.", "Two."]',
        b"article,label\nOne.,a\nTwo.,b\n",
        gzip.compress(b"id\ttext\n1\tOne.\n2\tTwo.\n"),
        parquet("One.", "Two."),
    ],
    ids=["lines", "jsonl", "json", "csv", "tsv.gz", "parquet"],
)
def test_standard_input_is_known_by_its_content(read, monkeypatch, piped):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped)))
    assert texts(read("-")) == ["One.", "Two."]


def test_named_pipe_is_read_once(read, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_text, args=["One.\n"], daemon=True).start()
    assert texts(read(tmp_path / "pipe")) == ["One."]


def test_s3_files_folders_and_globs_are_read(read, s3):
    files = {"train-0.parquet": parquet("One."), "test.jsonl": json.dumps({"text": "Two."}).encode()}
    for name, content in files.items():
        with s3.open_output_stream(f"news/2024/{name}") as stream:
            stream.write(content)
    assert texts(read("s3://news/2024/test.jsonl")) == ["Two."]
    assert texts(read("s3://news/2024/*.parquet")) == texts(read("s3://news/*/train*")) == ["One."]
    with open_corpus("s3://news/2024/", "articles") as corpus:
        assert corpus.splits == {"train", "test"}
        piece = pickle.loads(pickle.dumps(corpus.split("train").pieces[0]))
        assert piece.read().table["text"].to_pylist() == ["One."]
    with pytest.raises(FgrayError, match="nothing at s3://news/absent"):
        read("s3://news/absent")


def test_hub_uri_is_read_through_fsspec(read, write, tmp_path, monkeypatch):
    """A local file system stands in for the hub's."""
    write("datasets/orrin/news/1.0/train-00000-of-00001.parquet", parquet("One."))
    write("datasets/orrin/news/1.0/README.md", "About")
    monkeypatch.setattr(fsspec, "url_to_fs", lambda uri: (LocalFileSystem(), f"{tmp_path}/{uri[5:]}"))
    (row,) = read("hf://datasets/orrin/news/1.0")
    assert (row["text"], row["split"]) == ("One.", "train")
