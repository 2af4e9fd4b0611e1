import json
import pickle
import shutil
import subprocess
import sys
import tracemalloc
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fgray.core.errors import FgrayError
from fgray.corpus import sources
from fgray.corpus.pairs import training_pairs
from fgray.corpus.reader import SCHEMA, ReadOptions, open_corpus
from fgray.corpus.rejected import refuse_duplicate_ids, report_rejected

ARTICLE = "(CNN) -- The ferry sailed. It was full."


def numbered(count):
    return pa.table({"text": [f"Ferry {n} sailed. It was full." for n in range(count)]})


def fingerprint(input, **options):
    with open_corpus(input, "articles", ReadOptions(**options)) as corpus:
        return corpus.fingerprint


@pytest.mark.parametrize(
    ("columns", "role", "claim", "text"),
    [
        ({"Highlights": "Sails .", "title": "T"}, "claims", "Sails.", "The ferry sailed. It was full."),
        ({"claim": " ", "title": "Ferry"}, "claims", "Ferry", "The ferry sailed. It was full."),
        ({"id": "a"}, "claims", "The ferry sailed.", "It was full."),
        ({}, "claims", ARTICLE, None),
        ({"id": "a"}, "articles", None, "The ferry sailed. It was full."),
        ({}, "texts", None, ARTICLE),
    ],
)
def test_role_decides_claim_and_text(read, columns, role, claim, text):
    (row,) = read(pa.Table.from_pylist([{"ARTICLE": ARTICLE, **columns}]), role)
    assert (row["claim"], row["text"]) == (claim, text)


def test_claims_and_texts_never_lose_a_row(read):
    table = pa.table({"text": [None, "", " "]})
    assert [row["claim"] for row in read(table, "claims")] == ["", "", ""]
    assert [row["text"] for row in read(table, "texts")] == ["", "", " "]


def test_named_columns_win_over_usual_ones(read):
    table = pa.table({"id": ["a"], "Key": [7.0], "text": ["One. Two."], "words": ["Other."]})
    assert read(table, id_column="key", text_column="words")[0].items() >= {("id", "7"), ("text", "Other.")}
    assert read(table, "claims", id_column="", claim_column="text")[0].items() >= {
        ("id", "0"),
        ("claim", "One. Two."),
        ("text", None),
    }


@pytest.mark.parametrize(
    "kind", [pa.large_string(), pa.string_view(), pa.binary(), pa.dictionary(pa.int8(), pa.string())], ids=str
)
def test_every_arrow_text_type_is_read(read, tmp_path, kind):
    table = pa.table({"text": pa.array(["One.", "Two."], kind)})
    pq.write_table(table, tmp_path / "a.parquet")
    for input in (table, tmp_path):
        assert [row["text"] for row in read(input)] == ["One.", "Two."]


@pytest.mark.parametrize(
    ("input", "options", "message"),
    [
        ("absent.csv", {}, "no file or folder 'absent.csv'"),
        ([], {}, "has no rows"),
        (pa.table({"a": [1], "b": [2]}), {}, "no text column. Its columns are: 'a', 'b'. .*--text-column"),
        (pa.table({"text": ["a"]}), {"id_column": "key"}, "no column 'key'. Its columns are: 'text'"),
        (pa.table({"text": ["a"], "Text": ["b"]}), {}, "'text' and 'Text'"),
        (["a"], {"encoding": "utf-9"}, "not an encoding"),
        ([1, 2], {}, "must be a path"),
    ],
)
def test_mistake_is_named_with_its_mend(read, input, options, message):
    with pytest.raises(FgrayError, match=message):
        read(input, **options)


def test_oversized_row_is_refused(read, write):
    huge = "a" * (16 * 2**20 + 1)
    for input in (["Fine.", huge], write("a.txt", f"Fine.\n{huge}")):
        with pytest.raises(FgrayError, match="2 is over 16 MB"):
            read(input)


def test_empty_articles_are_counted_and_listed(tmp_path, caplog):
    with open_corpus(["", ARTICLE, "ORRIN (CNN) -- ", " \xa0"], "articles") as corpus:
        rows = corpus.pieces[0].read()
    assert (corpus.rows, rows.table["id"].to_pylist()) == (4, ["1"])
    counts = report_rejected([rows.rejected], tmp_path / "rejected.jsonl")
    assert counts == {"empty": 2, "only a dateline or markup": 1}
    listed = map(json.loads, (tmp_path / "rejected.jsonl").read_text().splitlines())
    assert [(row["row"], row["id"]) for row in listed] == [(1, "0"), (3, "2"), (4, "3")]
    assert "Skipped 3" in caplog.text


def test_duplicate_ids_are_named():
    refuse_duplicate_ids(pa.array(["7", "07"]))
    with pytest.raises(FgrayError, match=r"Duplicate ids: '07', 'b'\."):
        refuse_duplicate_ids(pa.chunked_array([["07", "b", "7"], ["b", "07"]]))


@pytest.mark.parametrize("row_group", [700, 10_000, 25_000])
def test_pieces_are_bounded_whatever_the_row_groups(tmp_path, row_group):
    table = numbered(25_000)
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=row_group)
    pq.write_table(numbered(1), tmp_path / "b.parquet")
    with open_corpus(tmp_path, "articles") as corpus:
        tables = [pickle.loads(pickle.dumps(piece)).read().table for piece in corpus.pieces]
    assert [(int(t["id"][0].as_py()), len(t)) for t in tables] == [
        (p.first_row, p.rows) for p in corpus.pieces
    ]
    assert len(tables) == 4
    assert max(map(len, tables)) <= 10_000
    whole = pa.concat_tables(tables)
    assert whole.schema == SCHEMA
    assert whole["text"][:-1].to_pylist() == table["text"].to_pylist()
    assert whole["id"].to_pylist() == list(map(str, range(25_001)))


def test_large_file_is_streamed_through_scratch_and_leaves_nothing(write, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "PIECE_BYTES", 2**19)
    path = write(
        "a.jsonl", "".join(json.dumps({"text": f"{n} " + "word " * 2000}) + "\n" for n in range(3000))
    )
    numbered(1)  # Arrow's own imports come before the measurement
    tracemalloc.start()
    with open_corpus(path, "articles", scratch=tmp_path / "scratch") as corpus:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert len(pickle.dumps(corpus.pieces[-2])) < 2000
        assert corpus.pieces[-1].read().table["text"][-1].as_py().startswith("2999 ")
    assert peak < path.stat().st_size / 3
    assert list((tmp_path / "scratch").iterdir()) == []
    with pytest.raises(FgrayError, match="a worker cannot see it"):
        corpus.pieces[-2].read()


@pytest.mark.parametrize("name", ["a.parquet", "a.csv"])
def test_fingerprint_follows_content_and_options_but_not_place(tmp_path, name):
    def saved(text):
        frame = pa.table({"text": ["A.", text, "Z."]}).to_pandas()
        frame.to_csv(tmp_path / name) if name == "a.csv" else frame.to_parquet(
            tmp_path / name, compression=None
        )
        return tmp_path / name

    first = fingerprint(saved("Ferry."))
    assert fingerprint(shutil.copy(tmp_path / name, tmp_path / f"moved-{name}")) == first
    assert fingerprint(tmp_path / name, id_column="") != first
    assert fingerprint(saved("Furry.")) != first


@pytest.mark.parametrize(
    ("name", "splits"),
    [
        ("train-00000-of-00009.jsonl", {"train"}),
        ("news_Dev.jsonl", {"validation"}),
        ("test/part.jsonl", {"test"}),
        ("train_crash.jsonl", set()),
        ("contest.jsonl", set()),
    ],
)
def test_file_name_gives_the_split(write, tmp_path, name, splits):
    write(name, '{"text": "News."}')
    with open_corpus(tmp_path, "articles") as corpus:
        assert corpus.splits == splits


def test_split_column_selects_rows_and_keeps_their_ids(tmp_path):
    table = numbered(4).append_column("Split", [["TRAIN", "val", None, "train"]])
    pq.write_table(table, tmp_path / "a.parquet")
    for input in (table, tmp_path):
        with open_corpus(input, "articles") as corpus:
            train = corpus.split("train")
            assert corpus.splits == {"train", "validation"}
            assert (train.rows, train.read()["id"].to_pylist()) == (3, ["0", "2", "3"])
            assert corpus.with_hash_splits() is corpus
            with pytest.raises(FgrayError, match="no test split"):
                corpus.split("test")


def test_a_file_in_no_split_beside_held_out_ones_is_for_training(write, tmp_path):
    write("news.jsonl", '{"text": "Kept."}')
    write("news_test.jsonl", '{"text": "Held out."}')
    with open_corpus(tmp_path, "articles") as corpus:
        assert corpus.split("train").read()["text"].to_pylist() == ["Kept."]


def test_hash_splits_follow_content_in_every_role_and_order():
    table = numbered(4000).append_column("source", [["Post"] * 4000])
    with open_corpus(table, "articles") as articles, open_corpus(table[::-1], "claims") as claims:
        hashed = articles.with_hash_splits()
        splits = hashed.read()["split"].to_pylist()
        pairs = training_pairs(hashed.read())
        assert claims.with_hash_splits().read()["split"].to_pylist()[::-1] == splits
        assert hashed.split("test").read()["id"].to_pylist() == [
            str(n) for n, split in enumerate(splits) if split == "test"
        ]
    assert pairs["split"].to_pylist() == splits
    assert (pairs["claim"][0].as_py(), pairs["text"][0].as_py()) == ("Ferry 0 sailed.", "It was full.")
    shares = {name: count / 4000 for name, count in Counter(splits).items()}
    assert shares == pytest.approx({"train": 0.75, "validation": 0.15, "test": 0.10}, abs=0.02)
    assert len({articles.fingerprint, hashed.fingerprint, hashed.split("train").fingerprint}) == 3


def test_options_and_cli_plumbing_load_without_arrow():
    code = "import sys, fgray.cli.files; assert not {'pyarrow', 'numpy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
