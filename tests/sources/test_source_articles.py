import pyarrow as pa
import pytest

from fgray.core.errors import FgrayError
from fgray.corpus.reader import open_corpus
from fgray.pipelines.recipe import load_recipe
from fgray.sources.articles import prepared_texts, source_labels

REST = " and so on" * 7


def rows(**columns):
    with open_corpus(pa.table({"text": ["x"] * len(columns["source"])} | columns), "labelled") as corpus:
        return corpus.read()


@pytest.mark.parametrize(
    ("source", "text", "masked"),
    [
        ("thedailyowl.co.uk", "She told The Daily Owl, a daily owl", "She told Outlet, a daily owl"),
        ("https://www.DailyOwl.com/", "See dailyowl.com or DAILYOWL", "See Outlet or Outlet"),
        ("edition.quillnews.com", "Quill News says that Quill's Quills", "Outlet says that Outlet's Quills"),
        ("Marlpit Gazette", "The Marlpit Gazette saw it", "Outlet saw it"),
        ("(*)", "Nothing Here", "Nothing Here"),
    ],
)
def test_an_outlets_own_name_is_masked(source, text, masked):
    assert prepared_texts(rows(source=[source], text=[text + REST]), load_recipe("cpu").rater) == [
        masked + REST
    ]


def test_labels_are_read_in_any_spelling_and_one_serves_a_source():
    found = rows(
        source=["a.com", "WWW.A.com", "b", "c", "d"], label=["LOW", None, "1.0", "Very High", "very_low"]
    )
    assert source_labels(found) == {"a.com": 0, "b": 1, "c": 2, "d": 0}


@pytest.mark.parametrize(
    ("sources", "labels", "message"),
    [
        (["a", "A"], ["low", "high"], "two different labels"),
        (["a", "b"], ["low", "3"], "b has the label '3'"),
        (["a", "b"], ["low", "-1"], "b has the label '-1'"),
        (["a", "b"], ["low", None], "b has no label"),
        (["a", " "], ["low", "low"], "1 rows name no source"),
    ],
)
def test_a_mistake_in_the_labels_is_named(sources, labels, message):
    with pytest.raises(FgrayError, match=message):
        source_labels(rows(source=sources, label=labels))
