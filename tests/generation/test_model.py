import os
import subprocess
import sys

import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close
from transformers import GPT2LMHeadModel

from fgray.core.errors import FgrayError
from fgray.core.hardware import for_inference, precision
from fgray.core.pretrained import pretrained_folder
from fgray.generation.decoding import Decoding, GraphDecoding, QuickDecoding, Writer, start_decoding
from fgray.generation.head import SummedLoss, logits, token_losses
from fgray.generation.kernels import QuickLinear
from fgray.generation.transformer import Grid
from fgray.generation.vocabulary import Vocabulary
from fgray.generation.weights import from_pretrained


@pytest.mark.parametrize("name", ["tiny", "distilbert/distilgpt2"])
def test_warm_start_is_gpt2_prompted_with_the_source(name, tiny_recipe, tiny_gpt2, sample):
    folder = tiny_gpt2 if name == "tiny" else pretrained_folder(name)
    model, _ = from_pretrained(tiny_recipe.model.model_copy(update={"pretrained": str(folder)}), seed=0)
    vocabulary = Vocabulary(folder / "tokenizer.json", tiny_recipe.model)
    source = vocabulary.source(sample[0]["highlights"], ["The levee was built of marl."])
    article = [vocabulary.start, *vocabulary.article(sample[0]["article"])]
    with torch.no_grad():
        ours = model.eval()([source], [article]) @ model.tokens.weight.T
        theirs = GPT2LMHeadModel.from_pretrained(folder).eval()(torch.tensor([source + article])).logits
    assert_close(ours, theirs[0, len(source) :], atol=1e-3, rtol=1e-5)


def test_memory_joins_the_tokens_under_one_softmax():
    torch.manual_seed(0)
    qkv, memory = torch.randn(5, 3 * 8), torch.randn(3, 2 * 8)
    q, k, v = qkv.chunk(3, -1)
    scores = q @ torch.cat([memory[:, :8], k]).T / 8**0.5
    weights = scores.masked_fill(torch.ones(5, 8).triu(4).bool(), -torch.inf).softmax(-1)
    grid = Grid.of([5], torch.device("cpu"), causal=True, memories=[3])
    assert_close(grid(0, 1, qkv, memory), weights @ torch.cat([memory[:, 8:], v]))


def test_padding_changes_nothing(model, sources, articles):
    alone = [model([source], [article]) for source, article in zip(sources, articles, strict=True)]
    assert_close(model(sources, articles), torch.cat(alone), atol=1e-4, rtol=0)


def test_a_state_depends_on_the_source_and_not_on_later_tokens(model, sources, articles):
    states = model(sources[:1], articles[1:2])
    assert_close(model(sources[:1], [articles[1][:10]]), states[:10], atol=1e-4, rtol=0)
    assert (model(sources[1:2], articles[1:2]) - states).abs().amax(1).min() > 1e-2


@pytest.mark.parametrize(
    ("decoder", "quick", "error"),
    [(Decoding, False, 1e-4), (GraphDecoding, False, 1e-4), (QuickDecoding, True, 0.05)],
)
@torch.no_grad()
def test_cached_decoding_equals_uncached_while_rows_leave(model, sources, articles, decoder, quick, error):
    whole = logits(model(sources, articles), model.tokens.weight).split([len(row) for row in articles])
    decoding, live = decoder(Writer(model, quick=quick), sources, steps=31), [0, 1, 2]
    for step in range(31):
        if step == 10:
            decoding.drop(0)
            live = [2, 1]
        if step == 18:
            decoding.drop(0)
            live = [1]
        cached = decoding.step([articles[row][step] for row in live])
        assert_close(cached, torch.stack([whole[row][step] for row in live]), atol=error, rtol=0)


@pytest.mark.parametrize("rows", [1, 3, 4, 32, 33])
@pytest.mark.parametrize("dtype", [torch.float32, precision(torch.device("cpu"))], ids=str)
def test_a_quick_layer_gives_the_plain_ones_result_for_any_number_of_rows(rows, dtype):
    seeded = torch.Generator().manual_seed(rows)
    x, weight, bias = (torch.randn(size, generator=seeded) for size in [(rows, 70), (50, 70), (50,)])
    quick = QuickLinear((weight / 8).to(dtype), bias.to(dtype), gelu=True)(x.to(dtype))
    assert_close(quick.float(), F.gelu(F.linear(x, weight / 8, bias), approximate="tanh"), atol=0.1, rtol=0)


def test_training_attends_as_inference_does(model, sources, articles):
    with torch.no_grad():
        fused = model(sources, articles)
    assert_close(model(sources, articles), fused, atol=1e-4, rtol=0)


@torch.inference_mode()
def test_quick_decoding_of_a_real_model_costs_under_one_percent_in_loss(tiny_recipe, sample):
    folder = pretrained_folder("distilbert/distilgpt2")
    model, _ = from_pretrained(tiny_recipe.model.model_copy(update={"pretrained": str(folder)}), seed=0)
    vocabulary = Vocabulary(folder / "tokenizer.json", tiny_recipe.model)
    source, article = (
        vocabulary.source(sample[0]["highlights"]),
        vocabulary.article(sample[0]["article"])[:80],
    )
    inputs, wanted = [vocabulary.start, *article[:-1]], torch.tensor(article)
    exact = token_losses(model([source], [inputs]), model.tokens.weight, wanted).mean().item()
    writer = Writer(for_inference(model))
    for rows in (1, 9):
        decoding = start_decoding(writer, [source] * rows, len(inputs))
        scores = torch.stack([decoding.step([token] * rows)[0].float().cpu() for token in inputs])
        assert F.cross_entropy(scores, wanted).item() == pytest.approx(exact, rel=0.01)


@torch.no_grad()
def test_with_no_encoder_it_is_gpt2_and_nothing_more(tiny_recipe, tiny_gpt2, sources, articles):
    model, _ = from_pretrained(tiny_recipe.model.model_copy(update={"encoder": None}), seed=0)
    gpt2 = GPT2LMHeadModel.from_pretrained(tiny_gpt2).eval()
    assert sum(p.numel() for p in model.parameters()) == gpt2.num_parameters()
    theirs = gpt2(torch.tensor([sources[0] + articles[0]])).logits[0, len(sources[0]) :]
    assert_close(model(sources[:1], articles[:1]) @ model.tokens.weight.T, theirs, atol=1e-4, rtol=0)


def test_summed_loss_and_its_gradients_equal_torchs():
    torch.manual_seed(0)
    states, table = torch.randn(2100, 8, requires_grad=True), torch.randn(300, 8, requires_grad=True)
    targets = torch.randint(300, (2100,))
    ours = SummedLoss.apply(states, table, targets) / 2100
    theirs = F.cross_entropy(states @ table.T, targets)
    assert_close(ours, theirs)
    assert_close(torch.autograd.grad(ours, [states, table]), torch.autograd.grad(theirs, [states, table]))
    assert_close(token_losses(states, table, targets).mean(), theirs)


def test_bf16_logits_keep_their_precision_far_from_zero():
    torch.manual_seed(0)
    states, table = (torch.randn(4, 64) / 4 + 1).bfloat16(), (torch.randn(500, 64) / 4 - 1.5).bfloat16()
    exact = states.float() @ table.float().T
    assert exact.max() < -70
    assert_close(logits(states, table).float().log_softmax(-1), exact.log_softmax(-1), atol=0.06, rtol=0)


def test_a_model_that_is_not_gpt2_is_refused(tiny_recipe):
    settings = tiny_recipe.model.model_copy(update={"pretrained": "sentence-transformers/all-MiniLM-L6-v2"})
    with pytest.raises(FgrayError, match="not a standard GPT-2"):
        from_pretrained(settings, seed=0)


def test_a_worker_that_is_given_one_core_decodes_on_one():
    script = (
        "import torch; from fgray.generation.kernels import QuickLinear\n"
        "QuickLinear(torch.ones(4, 4), None)(torch.ones(1, 4))\n"
        "import numba; print(torch.get_num_threads(), numba.get_num_threads())"
    )
    given = os.environ | {"OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "4"}  # as on a machine of four
    assert subprocess.check_output([sys.executable, "-c", script], env=given, text=True) == "1 1\n"
