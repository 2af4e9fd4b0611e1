import pytest
import torch
from torch.testing import assert_close

from fgray.generation.reconstructor import Reconstructor
from fgray.generation.task import Example, Joint
from fgray.generation.weights import initialised


@pytest.fixture
def reconstructor(model):
    return initialised(lambda: Reconstructor(model.architecture), seed=0).eval()


def test_with_h_y_fixed_it_cannot_see_masked_tokens(reconstructor):
    masked, h_y = torch.tensor([False, True, False, True, False]), torch.randn(1, 32)
    states = reconstructor.states([[5, 6, 7, 8, 9]], masked, h_y)
    assert torch.equal(reconstructor.states([[5, 60, 7, 80, 9]], masked, h_y), states)
    assert not torch.allclose(reconstructor.states([[5, 6, 7, 8, 90]], masked, h_y), states)
    assert not torch.allclose(reconstructor.states([[5, 6, 7, 8, 9]], masked, -h_y), states)


def examples(sources, articles, joint):
    claims = [source[4:12] for source in sources]
    masks = [[at % 2 == 0 for at in range(len(claim))] for claim in claims]
    return [
        Example(s, a[1:], c, m, joint) for s, a, c, m in zip(sources, articles, claims, masks, strict=True)
    ]


@pytest.mark.parametrize("joint", [True, False])
def test_its_gradient_reaches_the_decoder_except_in_warm_up(
    model, reconstructor, vocabulary, sources, articles, joint
):
    batch = examples(sources, articles, joint)
    Joint(model, reconstructor, 0.001, vocabulary.start, vocabulary.end)(batch, batch)["claim"].backward()
    reached = [bool(block.qkv.weight.grad.any()) for block in model.decoder.blocks]
    assert reached == [joint, joint]
    assert reconstructor.body.blocks[0].qkv.weight.grad.any()


def test_losses_are_token_means_over_the_whole_batch(model, reconstructor, vocabulary, sources, articles):
    joint = Joint(model, reconstructor, 0.25, vocabulary.start, vocabulary.end)
    batch = examples(sources, articles, True)
    whole, shares = joint(batch, batch), [joint(batch[:1], batch), joint(batch[1:], batch)]
    for name in whole:
        assert_close(shares[0][name] + shares[1][name], whole[name])
    scores = model(sources, [row[:-1] for row in articles]) @ model.tokens.weight.T
    targets = torch.tensor([token for row in articles for token in row[1:]])
    assert_close(whole["language"], torch.nn.functional.cross_entropy(scores, targets))
    assert_close(whole["loss"], whole["language"] + 0.25 * whole["claim"])
