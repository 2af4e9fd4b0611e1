import io
import json

import numpy as np
import pyarrow as pa
import pytest
import sentencepiece
from transformers import MarianConfig, MarianMTModel, MarianTokenizer

from fgray.pipelines.translating import back_translated
from fgray.sources.settings import TranslationSettings
from fgray.sources.translation import RoundTrip, chain_figures, rounds_to_balance


def test_small_classes_are_translated_until_they_balance_or_the_languages_run_out():
    labels = np.repeat([0, 1, 2], [5, 40, 100])
    rounds = rounds_to_balance(labels, seed=0)
    assert np.bincount(labels, 1 + rounds).tolist() == [20, 100, 100]
    assert set(rounds[labels == 1]) == {1, 2}


def test_a_chains_figures_count_distinct_and_new_tokens():
    same = "The levee failed on Monday."
    figures = chain_figures("low", 2, [same, "Homes flooded"], [same, "Houses were drowned"])
    assert figures.chain == "en > es > en > fr > en"
    assert (figures.source_tokens, figures.translated_tokens, figures.new_tokens) == (7, 8, 3)
    assert figures.bleu == pytest.approx(0.5)


def test_flan_t5_brings_each_article_back_in_english():
    rows = pa.table({"text": ["The house is big.", "", "The dog is black. The water is cold."]})
    house, empty, both = (row.text for row in RoundTrip("google/flan-t5-small", "de")(rows))
    assert ("house" in house, empty, "black" in both, "water" in both) == (True, "", True, True)


@pytest.fixture
def marian(tmp_path, sample):
    """A random model of opus-mt's kind for each direction between English and Spanish."""
    pieces = io.BytesIO()
    lines = (row["highlights"] for row in sample)
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=lines, model_writer=pieces, vocab_size=200, minloglevel=2
    )
    (tmp_path / "spm").write_bytes(pieces.getvalue())
    names = sentencepiece.SentencePieceProcessor(model_proto=pieces.getvalue()).id_to_piece(list(range(200)))
    (tmp_path / "vocab.json").write_text(json.dumps({n: at for at, n in enumerate([*names, "<pad>"])}))
    sizes = {f"{side}_{size}": 2 for side in ("encoder", "decoder") for size in ("layers", "attention_heads")}
    ids = {"pad_token_id": 200, "decoder_start_token_id": 200, "eos_token_id": 2, "forced_eos_token_id": 2}
    config = MarianConfig(vocab_size=201, d_model=16, init_std=1.0, **sizes, **ids)
    for pair in ("en-es", "es-en"):
        files = (str(tmp_path / name) for name in ("spm", "spm", "vocab.json"))
        MarianTokenizer(*files).save_pretrained(tmp_path / pair)
        MarianMTModel(config).save_pretrained(tmp_path / pair)
    return TranslationSettings(model=f"{tmp_path}/{{source}}-{{target}}", words=3)


def test_translations_join_their_class_and_a_second_call_finds_them(marian, tmp_path):
    examples = pa.table({"text": [f"Story {n} is told here." for n in range(6)], "label": [1, 2, 2, 1, 2, 2]})
    more, (figures,) = back_translated(examples, marian, 0, tmp_path)
    assert more["label"].to_pylist()[6:] == [1, 1]
    assert (figures.label, figures.chain, figures.articles, figures.source_tokens) == (
        "mixed",
        "en > es > en",
        2,
        4,
    )
    (tmp_path / "en-es/model.safetensors").unlink()
    assert back_translated(examples, marian, 0, tmp_path) == (more, [figures])
