import pytest
import torch
from torch.testing import assert_close
from transformers import DebertaV2Config, DebertaV2ForSequenceClassification

from fgray.checking.options import DEFAULT_JUDGE
from fgray.classifier.deberta import QuickDeberta, is_deberta_v3
from fgray.classifier.model import network_logits
from fgray.core.pretrained import pretrained_folder

TINY = {"hidden_size": 32, "num_attention_heads": 4, "num_hidden_layers": 3, "intermediate_size": 48}
TINY |= {"pooler_hidden_size": 32, "vocab_size": 99, "initializer_range": 0.3}


def like_the_judge(**changes):
    torch.manual_seed(0)
    config = DebertaV2Config.from_pretrained(pretrained_folder(DEFAULT_JUDGE), **TINY, **changes)
    return DebertaV2ForSequenceClassification(config).float().eval()


@pytest.mark.parametrize("buckets", [256, 16, -1])
@torch.inference_mode()
def test_the_logits_are_those_of_transformers_at_any_length(buckets):
    network = like_the_judge(position_buckets=buckets)
    rows = [torch.randint(1, 99, [length]).tolist() for length in (512, 1, 2, 129, 300, 40)]
    assert is_deberta_v3(network)
    theirs = network_logits(network, [(row, []) for row in rows])
    assert theirs.std(0).min() > 0.05
    assert_close(QuickDeberta(network)(rows), theirs, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    "change", [{"share_att_key": False}, {"position_biased_input": True}, {"pos_att_type": ["c2p"]}]
)
def test_other_debertas_are_left_to_transformers(change):
    assert not is_deberta_v3(like_the_judge(**change))
