import gzip
import json
import tarfile
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fgray.core.errors import FgrayError
from fgray.corpus import formats
from fgray.corpus.reader import open_corpus

ROWS = [{"id": "007", "text": "The ferry sailed."}, {"id": "008", "text": "Zoë Marr won."}]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
STORY = "ORRIN (CNN) -- The ferry\nsailed.\n\nIt was full."
STORY += "\n\n@highlight\n\nNEW: Ferry sails\n\n@highlight\n\nIt is full"


def pick(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("news.jsonl", LINES),
        ("NEWS.JSONL", "\ufeff" + LINES.replace("\n", "\r\n\r\n")),
        ("news.jsonl.gz", gzip.compress(LINES.encode())),
        ("lines.json", LINES),
        ("list.json", json.dumps(ROWS)),
        ("list.jsonl", json.dumps(ROWS, indent=2)),
        ("wrapped.json", json.dumps({"status": "ok", "articles": ROWS}, indent=1)),
        ("columns.json", pa.Table.from_pylist(ROWS).to_pandas().to_json()),
        ("lists.json", json.dumps(pa.Table.from_pylist(ROWS).to_pydict())),
        ("news.csv.gz", gzip.compress("id,text\n007,The ferry sailed.\n008,Zoë Marr won.".encode())),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 16 else "",
)
def test_every_layout_gives_the_same_rows(read, write, name, content):
    assert pick(read(write(name, content)), "id", "text") == pick(ROWS, "id", "text")


@given(st.lists(st.text(), min_size=1, max_size=6))
def test_texts_come_back_as_written_from_every_format(read, tmp_path_factory, texts):
    folder = tmp_path_factory.mktemp("texts")
    rows = [{"text": text} for text in texts]
    (folder / "a.jsonl").write_text("\n".join(json.dumps(row, ensure_ascii=False) for row in rows), "utf-8")
    (folder / "a.json").write_text(json.dumps(rows, indent=1))
    pq.write_table(pa.Table.from_pylist(rows), folder / "a.parquet")
    for input in [*folder.iterdir(), texts, pa.Table.from_pylist(rows)]:
        assert [row["text"] for row in read(input, "texts")] == texts


@given(
    st.sampled_from(["csv", "tsv", "jsonl", "json", "txt", "story", "tgz", "parquet", "src", "csv.gz"]),
    st.sampled_from([b"", b"id,text\n", b'{"text": ', b"\x1f\x8b", b"PAR1"]),
    st.binary(max_size=40) | st.text('text,;\t"\r\n{}[]:1\0 ').map(str.encode),
)
def test_any_bytes_give_rows_or_a_short_message(read, tmp_path_factory, suffix, start, content):
    path = tmp_path_factory.mktemp("bytes") / f"a.{suffix}"
    path.write_bytes(start + content)
    message = path.name
    try:
        read(path)
    except FgrayError as error:
        message = str(error)
    assert path.name in message
    assert "\n" not in message


def test_json_values_are_read_as_people_mean_them(read, write):
    rows = (
        '{"id": 12345678901234567890123, "text": ["One.", "Two."], "source": {"name": "Orrin Post"}}\n'
        '{"text": "Cut \\ud83d", "date": 1704153600, "extra": {"a": [1]}}'
    )
    assert pick(read(write("a.jsonl", rows)), "id", "text", "source", "date") == [
        ("12345678901234567890123", "One.\nTwo.", "Orrin Post", None),
        ("1", "Cut \ufffd", None, date(2024, 1, 2)),
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", LINES + '\n{"text": "cut', r"a\.jsonl, line 4 is not valid JSON"),
        ("a.jsonl", LINES + "[1]", "row 3 is not a JSON object"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.jsonl.gz", gzip.compress(LINES.encode())[:-12], r"Cannot read .*a\.jsonl\.gz"),
        ("a.parquet", "version https://git-lfs", r"Cannot read .*a\.parquet"),
        ("a.xlsx", "PK", r"a\.xlsx has no suffix that fgray knows"),
    ],
    ids=range(6),
)
def test_damaged_file_is_named(read, write, name, content, message):
    with pytest.raises(FgrayError, match=message):
        read(write(name, content))


@pytest.mark.parametrize("name", ["a.csv", "a.txt", "a.story"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_file_that_is_not_utf8_asks_for_its_encoding(read, write, name, encoding):
    path = write(name, ("text\n" * (name == "a.csv") + "Zoë Marr won.").encode(encoding))
    with pytest.raises(FgrayError, match=rf"{name} is not utf-8 text.*--encoding"):
        read(path)
    assert read(path, encoding=encoding)[0]["text"] == "Zoë Marr won."


def test_utf16_without_a_mark_is_not_taken_for_utf8(read, write):
    with pytest.raises(FgrayError, match="--encoding"):
        read(write("a.txt", "Plain.".encode("utf-16-le")))


def test_oversized_json_document_is_refused(read, write, monkeypatch):
    monkeypatch.setattr(formats, "MAX_JSON", 50)
    with pytest.raises(FgrayError, match="Use JSON Lines"):
        read(write("a.json", json.dumps(ROWS, indent=1)))


def test_story_folder_and_its_archive_agree(read, write, tmp_path):
    write("cnn/stories/aa.story", STORY)
    write("cnn/stories/bb.story", "\n\n@highlight\n\nNo article")
    write("cnn/stories/._aa.story", b"\xff")
    with tarfile.open(tmp_path / "cnn.tgz", "w:gz") as archive:
        archive.add(tmp_path / "cnn", "./cnn")
    expected = [("aa", "The ferry sailed.\nIt was full.", "Ferry sails. It is full.")]
    for name in ("cnn", "cnn.tgz"):
        assert pick(read(tmp_path / name), "id", "text", "claim") == expected


def test_archive_of_tables_asks_to_be_unpacked(read, write, tmp_path):
    with tarfile.open(tmp_path / "a.tar.gz", "w:gz") as archive:
        archive.add(write("a.jsonl", LINES), "a.jsonl")
    with pytest.raises(FgrayError, match="Unpack"):
        read(tmp_path / "a.tar.gz")


def test_line_aligned_pair_is_joined_whichever_way_it_is_named(read, write, tmp_path):
    src = write("val.txt.src", "<t> ( cnn ) the ferry sailed . </t>\n\nthe dam held .\n")
    tgt = write(
        "val.txt.tgt.tagged", "<t> ferry sails . </t> <t> all well . </t>\nlost\n<t> dam holds . </t>\n"
    )
    for input in (src, [src, tgt], tmp_path):
        assert pick(read(input), "id", "text", "claim", "split") == [
            ("0", "the ferry sailed .", "ferry sails. all well.", "validation"),
            ("2", "the dam held .", "dam holds.", "validation"),
        ]
    tgt.write_text("one\n")
    with pytest.raises(FgrayError, match=r"tagged ends before line 3 of"):
        read(src)


def test_fakenewsnet_gives_id_outlet_and_date(read, write, tmp_path):
    url = "https://web.archive.org/web/2017/https://www.orrin.example/a"
    page = {"url": url, "text": "The ferry sailed.", "title": "Ferry", "publish_date": 1704153600.0}
    write("gossip/fake/gossip-1/news content.json", json.dumps(page))
    write("gossip/fake/gossip-1/tweets/5.json", '{"text": "A tweet."}')
    assert pick(read(tmp_path), "id", "claim", "source", "date") == [
        ("gossip-1", "Ferry", "orrin.example", date(2024, 1, 2))
    ]


def test_one_txt_file_is_lines_and_a_folder_of_them_is_articles(read, write, tmp_path):
    path = write("a.txt", "One, two.\n\nThree.\n")
    write("b.txt", "Four.")
    write("README.txt", "About these files.")
    assert pick(read(path), "text") == [("One, two.",), ("Three.",)]
    assert pick(read(path, txt_rows="files"), "id", "text") == [("a", "One, two.\nThree.")]
    assert pick(read(tmp_path), "id", "text") == [("a", "One, two.\nThree."), ("b", "Four.")]
    assert pick(read(tmp_path, "claims"), "claim") == [("One, two.",), ("Three.",), ("Four.",)]


@pytest.mark.parametrize(
    ("name", "kept", "rejected"),
    [("story", 5, 1), ("fakenewsnet", 5, 1), ("line_aligned", 5, 0), ("csv", 5, 0)],
)
def test_real_samples_are_read(real_data, name, kept, rejected):
    with open_corpus(real_data / "formats" / name, "articles") as corpus:
        rows = corpus.pieces[0].read()
    assert (len(rows.table), len(rows.rejected)) == (kept, rejected)
    for row in rows.table.to_pylist():
        assert row["claim"]
        assert not any(mark in row["text"][:80] for mark in ("(CNN)", "( cnn )", "<t>", "PUBLISHED:"))


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_story_keeps_its_paragraphs_with_any_line_ending(read, tmp_path, line_end):
    (tmp_path / "a.story").write_bytes("The ferry\nsailed.\n\nIt was full.".replace("\n", line_end).encode())
    assert [row["text"] for row in read(tmp_path / "a.story")] == ["The ferry sailed.\nIt was full."]
