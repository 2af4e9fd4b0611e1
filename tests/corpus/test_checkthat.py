import json

import pytest

from fgray.core.errors import FgrayError
from fgray.corpus.reader import open_corpus


def read(where):
    with open_corpus(where, "labelled") as corpus:
        return [
            (r["source"], r["label"], r["split"], r["claim"], r["text"]) for r in corpus.read().to_pylist()
        ]


@pytest.fixture
def folder(tmp_path):
    (files := tmp_path / "task/train_json").mkdir(parents=True)
    articles = [{"title": "Owls", "content": "First.", "link": "x"}, {"content": "Second."}]
    (files / "owl.example.json").write_text(
        json.dumps({"label": 0, "tags": [], "articles": articles}, indent=1)
    )
    (files / "quill.example.json").write_text(json.dumps({"articles": []}))
    return files.parent


@pytest.mark.parametrize("above", ["", "data/task/", "C:\\work\\task\\"])
def test_a_table_of_json_files_gives_a_row_for_each_article(folder, above):
    lines = [
        "json_file_path\tlabel",
        f"{above}train_json/owl.example.json\t0",
        "train_json/quill.example.json\t2",
    ]
    (folder / "task_train.tsv").write_text("\n".join(lines))
    expected = [
        ("owl.example", "0", "train", "Owls", "First."),
        ("owl.example", "0", "train", None, "Second."),
        ("quill.example", "2", "train", None, ""),
    ]
    assert read(folder / "task_train.tsv") == read(folder) == expected


def test_a_source_column_names_the_source(folder):
    (folder / "test.tsv").write_text("Source\tjson_file_path\nThe Owl\ttrain_json/owl.example.json")
    assert {row[:3] for row in read(folder / "test.tsv")} == {("The Owl", None, "test")}


def test_a_listed_file_outside_the_tables_folder_is_not_read(folder):
    (folder.parent / "private.json").write_text('{"articles": [{"content": "Private."}]}')
    (folder / "train.tsv").write_text("json_file_path\tlabel\n../private.json\t1")
    with pytest.raises(FgrayError, match="not in or below its folder"):
        read(folder / "train.tsv")
