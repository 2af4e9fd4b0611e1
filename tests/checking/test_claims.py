import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fgray.checking.claims import claims_of, sentences_of

FIRST, SECOND = (
    "The levee at Dunnowick failed on Monday night.",
    "Some 400 homes in Lower Marlpit were flooded.",
)


def texts(sentences):
    return [sentence.text for sentence in sentences]


@pytest.mark.parametrize(
    "other",
    [
        "Will it ever be mended?",
        '"I really think it is a shame."',
        "Read more: Five ways to dry a cellar.",
        "Click here for the map.",
        "Ansa Quill contributed to this report.",
        "Dreadful.",
    ],
)
def test_questions_opinions_and_boilerplate_are_no_claims(other):
    assert texts(claims_of(f"{FIRST} {other} {SECOND}")) == [FIRST, SECOND]


def test_a_lone_sentence_is_always_the_claim():
    assert texts(claims_of("Otters sing")) == ["Otters sing"]


def test_a_dateline_and_the_marks_of_a_highlight_are_cut():
    assert texts(claims_of(f"DUNNOWICK (CNN) -- {FIRST}\nNEW: {SECOND[:-1]} .")) == [FIRST, SECOND]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_text_wrapped_to_a_width_gives_the_same_claims(ending):
    assert texts(claims_of(ending.join(textwrap.wrap(f"{FIRST} {SECOND}", 14)))) == [FIRST, SECOND]


def test_a_run_on_is_read_whole_in_parts():
    run_on = " ".join(f"word{number}" for number in range(1000))
    parts = texts(sentences_of(run_on))
    assert " ".join(parts) == run_on
    assert max(map(len, parts)) <= 600


@given(st.text('ab C.?,\n\r\u2028\xa0"', max_size=60))
def test_sentences_lie_in_order_and_leave_out_no_word(text):
    spans = [text[start:end] for start, end, _ in sentences_of(text)]
    assert [c for c in "".join(spans) if c.isalpha()] == [c for c in text if c.isalpha()]
