import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fgray.corpus.cleaning import clean_articles, clean_claim, first_sentence, mend


def cleaned(*texts):
    return clean_articles(pa.chunked_array([texts], pa.string())).to_pylist()


@pytest.mark.parametrize(
    "dateline",
    [
        "(CNN)",
        "(CNN) -- ",
        " ORRIN, Velmark (CNN)  -- ",
        "Tarn refugee camp, Velmark  (CNN)",
        "SÃO TARN (Reuters) - ",
        "Orrin (Harbour Weekly) — ",
        "(CNN) -- (CNN) -- ",
        "ORRIN, Velmark -- ",
        "orrin , velmark ( cnn ) -- ",
        "By . Ida Marr . PUBLISHED: . 11:40 EST, 2 May 2013 . | . UPDATED: . 12:00 EST, 2 May 2013 . ",
    ],
)
def test_dateline_is_cut(dateline):
    assert cleaned(dateline + "The ferry sailed.") == ["The ferry sailed."]


@pytest.mark.parametrize(
    "text",
    [
        "The Harbour Trust (HT) -- a charity -- runs it.",
        "The Associated Press (AP) said so.",
        "OHT -- the trust -- runs it.",
        "Ida Marr (Velmark) won.",
        "By noon it had sailed.",
        "<script>x</script> <|endoftext|> [Fact] stay",
        "“Groß”, said Zoë in São Tarn for £5… «Olá»",
    ],
)
def test_prose_is_left_alone(text):
    assert cleaned(text) == [text]


def test_mojibake_is_mended_beside_sound_text():
    broken = "café — £5 isn’t €5".encode().decode("cp1252")  # noqa: RUF001
    assert cleaned(f"Zoë: {broken}") == ["Zoë: café — £5 isn’t €5"]  # noqa: RUF001


def test_paragraphs_become_single_lines_and_accents_join_their_letters():
    assert cleaned(" One. \r\n\r\n<p>Zoe\u0308.</p>\n", None) == ["One.\nZoë.", ""]


PARTS = ["a", " ", "\n", "\r", "\t", "<t>", "<", "é", "Ã©", "â€”", "Â", "e\u0301", "\xa0", ""]


@given(st.lists(st.lists(st.sampled_from(PARTS), max_size=5).map("".join), max_size=30), st.integers(0, 3))
def test_quick_scan_misses_no_row_that_needs_mending(texts, skip):
    sliced = pa.chunked_array([texts], pa.string()).slice(skip)
    assert clean_articles(sliced).to_pylist() == [mend(text) for text in texts[skip:]]


@pytest.mark.parametrize(
    ("written", "claim"),
    [
        ('NEW: Ferry sails .\nMarr: "At last!"\nIs it safe? .', 'Ferry sails. Marr: "At last!" Is it safe?'),
        ("Ferry sails\n\nNEW: Made in the U.S. .", "Ferry sails. Made in the U.S."),
        (" A  lone\ttitle ", "A lone title"),
        ("NEW YORK votes", "NEW YORK votes"),
        ("NEW:", ""),
    ],
)
def test_highlights_become_one_line_of_sentences(written, claim):
    assert clean_claim(written) == claim


@pytest.mark.parametrize(
    ("first", "rest"),
    [
        ("Dr. J. Marr of the U.S. Navy paid $3.50.", "Then she left."),
        ('"Is it safe?" she asked.', '"Yes."'),
        ('She said "Sail."', "He did."),
        ("the ferry sailed .", "it was full ."),
        ("No full stop", ""),
    ],
)
def test_first_sentence_is_parted_from_the_rest(first, rest):
    assert first_sentence(f"{first} {rest}".strip()) == (first, rest)


@pytest.mark.parametrize("unit", [".", " ", "A. ", "Ã", "<", " .\n", "(A", "\u0301\u0323"])
def test_repetitive_text_is_cleaned_in_linear_time(unit):
    text = "Q" + unit * 200_000
    assert cleaned(text)[0][0] == clean_claim(text)[0] == first_sentence(text)[0][0] == "Q"
