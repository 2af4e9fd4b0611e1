import pytest
from hypothesis import given
from hypothesis import strategies as st

from fgray.corpus.sentences import split_sentences


@pytest.mark.parametrize(
    "sentences",
    [
        ["The ferry sank.", "Nobody drowned!", "Why not?", "It was shallow."],
        ["Dr. Oru met Lt. Col. Vane and Gov. May on Jan. 5.", "They spoke for 2.5 hours."],
        ["J. A. Tarn joined the U.S. Senate at 9 a.m. Tuesday.", "She is No. 2 there."],
        ["He flew to the U.S.", "The trip took a day."],
        ['"We are ruined."', '"Are we?" she asked.', "(He nodded.)", "Then he left."],
        ["“It is over.”", "“Élan is gone,” she said."],
        ["Prices fell 4%.", "iPhones sold out in 2011.", "12 shops closed."],
        ["See example.org for more... and then wait."],
        ["No.", "It cannot be."],
    ],
)
def test_sentences_end_at_stops_but_not_at_abbreviations(sentences):
    assert split_sentences(" ".join(sentences)) == sentences


def test_line_break_always_ends_a_sentence():
    assert split_sentences("A heading\r\n\nask Dr.\nOru") == ["A heading", "ask Dr.", "Oru"]


@given(st.text(alphabet=' \n\t.!?"()aB1é…') | st.text())
def test_only_white_space_is_lost(text):
    sentences = split_sentences(text)
    assert "".join("".join(sentences).split()) == "".join(text.split())
    assert all(sentence and sentence == sentence.strip() for sentence in sentences)
