"""Decoding at the size of GPT-2 124M, against transformers, in bf16 where the CPU has it, and CTranslate2 in int8."""

import tempfile
from functools import partial

import ctranslate2
import pyarrow.parquet as pq
import torch
from ctranslate2.converters import TransformersConverter
from torch.nn import functional as F
from transformers import GPT2LMHeadModel

from benchmarks.generation.contenders import NEW, SOURCE, TOP_P, fgray_writes, transformers_writes
from benchmarks.rows import data
from benchmarks.timing import race, report
from fgray.core import hardware
from fgray.core.pretrained import pretrained_folder
from fgray.generation.decoding import Writer, start_decoding
from fgray.generation.weights import from_pretrained
from fgray.pipelines.recipe import load_recipe

GPT2 = "openai-community/gpt2"


def prepared():
    """FactGen with the `cpu` recipe's encoder, its tokenizer, and 16 real articles as tokens."""
    model, tokenizer = from_pretrained(load_recipe("cpu", {"model.pretrained": GPT2}).model, 0)
    texts = pq.read_table(next((data() / "cnn").glob("validation*")))["article"][:60].to_pylist()
    articles = [each.ids for each in tokenizer.encode_batch(texts) if len(each.ids) > SOURCE + NEW][:16]
    return Writer(hardware.for_inference(model)), tokenizer, articles


def run():
    writer, tokenizer, articles = prepared()
    gpt2 = hardware.for_inference(GPT2LMHeadModel.from_pretrained(pretrained_folder(GPT2)))
    with tempfile.TemporaryDirectory() as folder:
        TransformersConverter(str(pretrained_folder(GPT2))).convert(folder, quantization="int8", force=True)
        generator = ctranslate2.Generator(folder, compute_type="int8", intra_threads=hardware.threads())

    def ctranslate2_writes(sources):
        prompts = [list(map(tokenizer.id_to_token, source)) for source in sources]
        lengths = {"min_length": NEW, "max_length": NEW, "include_prompt_in_result": False}
        written = generator.generate_batch(prompts, sampling_topk=0, sampling_topp=TOP_P, **lengths)
        return [each.sequences_ids[0] for each in written]

    for batch, rounds in ((1, 4), (16, 2)):
        sources = [article[:SOURCE] for article in articles[:batch]]
        seconds, written = race(
            rounds,
            fgray=partial(fgray_writes, writer, sources),
            transformers=partial(transformers_writes, gpt2, sources),
            ctranslate2=partial(ctranslate2_writes, sources),
        )
        print(
            f"batch {batch}; tokens written:", {name: sum(map(len, rows)) for name, rows in written.items()}
        )
        report(seconds, batch * NEW, "new tokens")


@torch.inference_mode()
def loss():
    """Of the articles' next 100 tokens, step by step, against GPT-2 in fp32."""
    writer, _, articles = prepared()
    tokens = torch.tensor([article[: SOURCE + NEW + 1] for article in articles])
    gpt2, wanted = GPT2LMHeadModel.from_pretrained(pretrained_folder(GPT2)).eval(), tokens[:, SOURCE + 1 :]
    exact = F.cross_entropy(gpt2(tokens[:, :-1], logits_to_keep=NEW).logits.mT, wanted)
    for batch in (1, 16):
        scores = []
        for rows in tokens.split(batch):
            decoding = start_decoding(writer, rows[:, :SOURCE].tolist(), NEW)
            scores.append(
                torch.stack([decoding.step(step).float() for step in rows[:, SOURCE:-1].T.tolist()], 2)
            )
        ours = F.cross_entropy(torch.cat(scores), wanted)
        print(f"batch {batch}: loss {ours:.4f} against {exact:.4f} in fp32, {ours / exact - 1:+.2%}")
