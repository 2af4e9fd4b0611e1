import re

import numpy as np
import pyarrow as pa
from hypothesis import example, given
from hypothesis import strategies as st

from fgray.retrieval.terms import terms

# Lower-casing these two depends on their neighbours or makes two characters.
characters = st.characters(codec="utf-8", exclude_characters="İΣ")


@given(st.lists(st.text(characters) | st.text("aAbÉé_1 .日𐐀𐐨")))
@example(["Café CAFÉ cafe", "", "a I x1 1x", "don't U.S. 東京 𐐀𐐀 𐐨𐐨"])
def test_terms_are_scikit_learns_tokens(texts):
    hashes, offsets = terms(texts)
    words = [re.findall(r"\b\w\w+\b", text.lower()) for text in texts]
    assert np.diff(offsets).tolist() == list(map(len, words))
    flat = [word for row in words for word in row]
    assert len(set(zip(flat, hashes, strict=True))) == len(set(flat)) == len(set(hashes))


def test_sliced_and_chunked_arrays_give_the_terms_of_their_rows():
    texts = ["first row", "second row", None, "third one"]
    hashes, offsets = terms(pa.chunked_array([pa.array(texts)[1:], ["last"]]))
    assert offsets.tolist() == [0, 2, 2, 4, 5]
    assert hashes.tolist() == terms(["second row third one last"])[0].tolist()
    assert terms(pa.array(texts)[3:])[0].tolist() == hashes[2:4].tolist()


def test_similar_words_do_not_collide():
    assert len(set(terms([" ".join(f"w{n:x}" for n in range(300_000))])[0].tolist())) == 300_000
