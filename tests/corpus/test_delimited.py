import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fgray.core.errors import FgrayError

CLEAN = 'id,text\n007,"Yes, ""we"" sail;\nat noon."\n008,=Dam holds\n'
EXPECTED = [("007", 'Yes, "we" sail;\nat noon.'), ("008", "=Dam holds")]
SEMICOLONS = 'id;text\n007;"Yes, ""we"" sail;\nat noon."\n008;=Dam holds\n'
SAVED = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "semicolons": SEMICOLONS,
    "separator-line": "sep=;\n" + SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t").replace("sail\t", "sail;"),
    "windows": CLEAN.replace("\n", "\r\n"),
    "capitals": CLEAN.replace("id,text", "ID,Article Text "),
    "blank-rows": "\n,\n" + CLEAN.replace("008", "\n,\n008") + ",\n\n",
    "title": "Harbour news, exported in May\nSource,Orrin Post\n\n" + CLEAN,
    "padded": CLEAN.replace("id,", "id, ").replace("7,", "7, ").replace("8,", "8, "),
    "spare-columns": CLEAN.replace("text\n", "text,,\n").replace("holds", "holds,,"),
    "files-joined": CLEAN.replace("008", "id,text\n008"),
}


@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
@pytest.mark.parametrize("saved", SAVED)
def test_csv_as_people_save_it_reads_like_the_clean_file(read, write, saved, name):
    assert [(row["id"], row["text"]) for row in read(write(name, SAVED[saved]))] == EXPECTED


@given(st.lists(st.text(), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_what_the_csv_module_writes_is_read_back(read, tmp_path_factory, texts, separator):
    path = tmp_path_factory.mktemp("csv") / "a.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([("id", "text"), *enumerate(texts)])
    assert [row["text"] for row in read(path, "texts")] == texts


def test_unquoted_tsv_keeps_its_quotation_marks(read, write):
    rows = read(write("a.tsv", 'id\ttext\n1\t"We sail," she said.\n2\t"Never closed\n3\tLast.\n'))
    assert [row["text"] for row in rows] == ['"We sail," she said.', '"Never closed', "Last."]


def test_single_column_keeps_unquoted_commas(read, write):
    assert read(write("a.csv", "Claim\nRain, then sun\n"), "claims")[0]["claim"] == "Rain, then sun"


def test_prose_that_mentions_column_names_is_no_header(read, write):
    lines = ["The clerk noted each title, date, source, and more.", "Story", "Nothing else."]
    assert [row["text"] for row in read(write("a.txt", "\n".join(lines)))] == lines


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,text\n1,Fine\n2,Rain, then sun\n", "line 3: 3 cells under a header of 2"),
        ('id,text\n1,"Open\n2,Lost\n', "line 2: unexpected end of data"),
        ("text,text\na,b\n", "two columns named 'text'"),
        ("kind,words\narticle,One\nnote,Two, three\n", "no text column. Its columns are: 'kind', 'words'"),
        ("id,text\n", "has no rows"),
    ],
)
def test_unclear_csv_is_refused_with_its_cause(read, write, content, message):
    with pytest.raises(FgrayError, match=message):
        read(write("a.csv", content))
