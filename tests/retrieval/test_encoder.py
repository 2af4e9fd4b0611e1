import subprocess
import sys

import numpy as np
import pytest
from sentence_transformers import SentenceTransformer
from transformers import AutoTokenizer, BertConfig, BertModel

from fgray.core.errors import FgrayError
from fgray.core.pretrained import pretrained_folder
from fgray.retrieval.encoder import load_encoder
from fgray.retrieval.options import DEFAULT_ENCODER
from fgray.retrieval.vectors import cosines, unit_length

SENTENCES = [
    "The harbour at Vell reopened on Monday after three weeks of dredging.",
    "Inspectors found cracks in eleven of the viaduct's forty piers, and closed it to lorries at once.",
    "Olive growers expect their smallest harvest since 1994.",
    "“Nobody told us,” said Zoë Marrin, who runs the café by the 東 gate.",
    "Yes",
    "",
    "The council met again, argued about the budget and went home. " * 40,
]


def test_int8_vectors_agree_with_sentence_transformers(encoder):
    reference = SentenceTransformer(str(pretrained_folder(DEFAULT_ENCODER)), device="cpu").encode(SENTENCES)
    agreement = (unit_length(encoder(SENTENCES)) * reference).sum(axis=1)
    has_words = np.array([len(sentence.split()) > 1 for sentence in SENTENCES])
    assert agreement[has_words].min() > 0.995
    assert (
        agreement[~has_words].min() > 0.96
    )  # int8 is coarser on one word or none: 0.98, or 0.97 without VNNI


def test_vector_does_not_depend_on_its_batch(encoder):
    together = encoder(SENTENCES * 3)
    np.testing.assert_array_equal(together, np.vstack([encoder([sentence]) for sentence in SENTENCES] * 3))
    assert encoder([]).shape == (0, 384)


def test_special_tokens_in_a_text_stay_text(encoder):
    np.testing.assert_array_equal(encoder(["one [SEP] two"]), encoder(["one [ sep ] two"]))


def test_cosines_are_numpys():
    vectors = np.random.default_rng(0).integers(-127, 128, (20, 768)).astype(np.int8)
    vectors[1], vectors[2] = 127, 0
    for claim in vectors[:3]:
        np.testing.assert_allclose(
            cosines(vectors, claim), unit_length(vectors) @ unit_length(claim[None])[0], atol=1e-6
        )


def test_any_bert_can_be_named_and_is_mean_pooled(tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(pretrained_folder(DEFAULT_ENCODER))
    model = BertModel(
        BertConfig(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=16)
    ).eval()
    tokenizer.save_pretrained(tmp_path)
    model.save_pretrained(tmp_path)
    mean = model(**tokenizer(SENTENCES[0], return_tensors="pt")).last_hidden_state[0].mean(0).detach().numpy()
    vector = unit_length(load_encoder(str(tmp_path))(SENTENCES))[0]
    assert vector @ mean / np.linalg.norm(mean) > 0.999


def test_folder_without_a_model_is_refused(tmp_path):
    with pytest.raises(FgrayError, match="sentence-transformers can load"):
        load_encoder(str(tmp_path))


def test_loading_the_encoder_leaves_torch_its_threads():
    script = (
        "import torch; torch.set_num_threads(2); torch.ones(10**6).sum()\n"
        "from fgray.retrieval.int8 import Int8Encoder\n"
        "Int8Encoder()(['A sentence.']); print(torch.get_num_threads())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "2\n"
