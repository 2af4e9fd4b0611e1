import pytest
import sacrebleu
import spacy

from fgray.core.errors import FgrayError
from fgray.evaluation.entities import Tagger
from fgray.evaluation.intervals import mean
from fgray.evaluation.stance import Stance
from fgray.evaluation.wording import bleu, copied, repetition


def test_bleu_equals_sacrebleus(sample):
    references = [row["article"] for row in sample[:20]]
    texts = [f"{row['highlights']} {row['article'][:200]}" for row in sample[:19]] + [""]
    found = bleu(texts, references)
    assert found.value == pytest.approx(sacrebleu.corpus_bleu(texts, [references]).score)
    assert 0 < found.low < found.value < found.high


def test_repetition_is_the_share_of_runs_of_four_words_seen_before():
    assert (
        repetition(["The ferry is late. the ferry is late!", "No repeats in here at all", ""]).value == 1 / 8
    )


def test_copying_counts_only_a_texts_own_facts():
    texts = ["The levee was built of marl", "The levee was built"]
    assert copied(texts, [["They say the levee was built badly."], ["The levee", "was built"]]).value == 1 / 4


def test_a_mean_over_tokens_weighs_long_texts_more():
    assert mean([10, 2], [10, 1]).value == pytest.approx(12 / 11)


def test_richness_counts_distinct_entities_in_any_case(tmp_path):
    model = spacy.blank("en")
    names = [{"label": "GPE", "pattern": [{"LOWER": name}]} for name in ("dunnowick", "marlpit")]
    model.add_pipe("entity_ruler").add_patterns(names)
    model.to_disk(tmp_path)
    assert Tagger(str(tmp_path))(["Dunnowick and DUNNOWICK lie below Marlpit.", ""]) == [2, 0]


def test_the_default_tagger_reads_a_long_text_to_its_end():
    (count,) = Tagger("en_core_web_sm")(
        ["It rained in London. " + "It rained. " * 200 + "Then it rained in Paris."]
    )
    assert count == 2


def test_a_tagger_that_is_missing_is_named():
    with pytest.raises(FgrayError, match="cannot load en_core_web_xl"):
        Tagger("en_core_web_xl")


def test_an_nli_model_stands_in_and_says_so():
    stance, article = (
        Stance("cross-encoder/nli-MiniLM2-L6-H768"),
        "The levee broke on Monday and the town was flooded.",
    )
    claims = ["A town was flooded.", "The levee held.", "The levee broke on Monday and killed nine people."]
    assert stance.agrees(claims, [article] * 3).tolist() == [True, False, False]
    assert "standing in" in stance.name
