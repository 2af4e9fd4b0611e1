import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fgray.detection.normalising import normalised, origins
from fgray.detection.prose import passages, unreadable, windows, word_count

CLEAN = 'The mayor said: "We can\'t wait." Work on the levee - long delayed - starts in May.'


@pytest.mark.parametrize(
    "written",
    [
        CLEAN.replace("a", "\u0430").replace("o", "\u03bf").replace("T", "\u0422"),
        CLEAN.replace("e", "e\u200b").replace("l", "\u00adl").replace("w", "w\ufe0f\u2060"),
        CLEAN.replace("m", "\uff4d").replace("W", "\U0001d416").replace("e", "e\u0301"),
        "\ufeff \r\n" + CLEAN.replace(" ", " \u00a0\t\r\n") + "\n",
        "The mayor said: \u201cWe can\u2019t wait.\u201d Work on the levee\u2014long delayed\u2014starts in May.",
        'The mayor said:"We can\'t wait."Work on the levee -- long delayed -- starts in May .',
        '## The **mayor** said: "We _can\'t_ wait."\n\n'
        "- Work on the [levee](https://x.example) - long delayed - starts in `May`.",
        "<p>The <b>mayor</b> said: &quot;We can&#39;t wait.&quot;</p>"
        "<p>Work on the levee &mdash; long delayed &ndash; starts in May.</p>",
        f"Sure! Here is a 4 sentence news article based on the summary:\n\n**Title:** {CLEAN}",
        f"DUNNOWICK, England (CNN) \u2014 {CLEAN} \U0001f30a https://x.example/a?b=1",
    ],
    ids=[
        "look-alikes",
        "invisible",
        "wide, bold, accents",
        "spacing",
        "typeset",
        "glued",
        "markdown",
        "html",
        "preamble",
        "dateline",
    ],
)
def test_what_is_not_authorship_is_taken_out(written):
    assert normalised(written) == CLEAN


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "Here is what the inspector found: nothing. U.S. sales of the iPhone rose 3.5% to $1,200.",
        "McDonald posted at 10:30 on YouTube, under #levee and as user_name, that x < 5 and y > 2.",
    ],
)
def test_plain_prose_is_left_as_it_is(text):
    assert normalised(text) == text.replace(" > ", " ")


def test_a_quotation_mark_between_glued_sentences_goes_with_its_own():
    assert (
        normalised('It rained."We left," he said. "All did.""Why?"')
        == 'It rained. "We left," he said. "All did." "Why?"'
    )


WORDS = st.lists(st.from_regex(r"[a-z]{2,7}", fullmatch=True), min_size=1, max_size=12)
GAPS = st.sampled_from(
    [" ", "\r\n", " \u200b ", "  **", "\u00a0", " <br> ", "&nbsp;", " \U0001f30a ", " http://x.example "]
)
MARKS = st.sampled_from(["", "\u200d", "\u00ad", "\u0301"])


@given(WORDS, st.data())
def test_each_word_leads_back_to_its_place_in_the_original(words, data):
    original, places = "", []
    for word in words:
        original += data.draw(GAPS)
        written = word[0] + data.draw(MARKS) + word[1:].replace("o", "\u043e").replace("fi", "\ufb01")
        places.append((len(original), len(original) + len(written)))
        original += written
    assert normalised(original) == " ".join(words)
    starts = [sum(len(word) + 1 for word in words[:at]) for at in range(len(words))]
    assert origins(original, [(at, at + len(word)) for at, word in zip(starts, words, strict=True)]) == places


@given(st.text(st.sampled_from('ab CD."*_-&;<>[]():\n\u2014\u200b\ufdfa')) | st.text())
def test_any_text_comes_out_on_one_line_with_offsets_inside_it(original):
    text = normalised(original)
    assert text == " ".join(text.split())
    found = origins(original, [(at, at + 1) for at in range(len(text))])
    assert all(0 <= start <= end <= len(original) for start, end in found)
    assert found == sorted(found)


@pytest.mark.parametrize(
    "unit", ["_", "-", "#", " ", "[", "<a ", '."A', "a", "A ", "a.Aa", "- ", "&", "Here is "]
)
def test_a_long_run_takes_no_longer_than_prose_would(unit):
    """A quadratic rule would need minutes."""
    began = time.process_time()
    text = normalised(unit * (100_000 // len(unit)) + "x")
    unreadable(text), windows(text)
    assert time.process_time() - began < 3


@given(st.lists(st.integers(1, 180), min_size=1, max_size=30))
def test_windows_cover_the_text_and_have_50_to_200_words(lengths):
    text = " ".join("Word " * (length - 1) + "End." for length in lengths)
    assert " ".join(passages(text)) == text
    assert all(min(50, sum(lengths)) <= word_count(passage) <= 200 for passage in passages(text))


def test_windows_end_with_a_sentence_and_not_with_a_title():
    text = " ".join(['Then Mr. Vashby said that it was "too late."'] * 60)
    assert len(passages(text)) > 3
    assert all(passage.endswith('late."') for passage in passages(text))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "too short"),
        ("lol the ferry is late AGAIN #commute", "too short"),
        ("2031 14.5 the 88.1 | " * 20, "not prose"),
        ("for row in rows: if row is not None and check(row): total = total + value(row) " * 6, "not prose"),
        ("the ferry is late " * 30, "not prose"),
        (
            "Der Stadtrat hat am Montag beschlossen, die alte Br\u00fccke zu erneuern, was viele freut. " * 5,
            "not English",
        ),
        (
            "De brug is oud en was al jaren dicht, maar de raad wil er nu een nieuwe bouwen voor het dorp. "
            * 4,
            "not English",
        ),
        (
            "\u0421\u043e\u0432\u0435\u0442 \u0440\u0435\u0448\u0438\u043b " * 20,
            "not English",
        ),
        ("\u5e02\u8bae\u4f1a\u51b3\u5b9a\u91cd\u5efa\u65e7\u6865\u3002" * 20, "not English"),
    ],
    ids=["empty", "tweet", "table", "code", "loop", "German", "Dutch", "Russian", "Chinese"],
)
def test_what_cannot_be_judged_is_named(text, reason):
    assert unreadable(normalised(text)).startswith(reason)


def test_news_prose_can_be_judged(sample):
    assert [row["id"] for row in sample if unreadable(normalised(row["article"]))] == []
