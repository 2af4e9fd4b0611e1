"""Decoding on a GPU against transformers' `generate`, with random weights. The aim is 3x.

It needs only PyTorch and transformers: `python -m benchmarks.generation.cuda`. Without a GPU it runs on the CPU.
"""

import argparse
from functools import partial
from types import SimpleNamespace

import torch
from transformers import GPT2Config, GPT2LMHeadModel

from benchmarks.generation.contenders import NEW, SOURCE, fgray_writes, transformers_writes
from benchmarks.timing import race, report
from fgray.core.hardware import for_inference
from fgray.generation.decoding import Decoding, GraphDecoding, Writer
from fgray.generation.model import FactGen

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--blocks", type=int, default=12)
parser.add_argument("--heads", type=int, default=12)
parser.add_argument("--batches", type=int, nargs="+", default=[1, 16])
parser.add_argument("--rounds", type=int, default=4)
given = parser.parse_args()

torch.manual_seed(0)
shape = SimpleNamespace(blocks=given.blocks, width=64 * given.heads, heads=given.heads)
encoder = SimpleNamespace(blocks=2, width=256, heads=4)
sizes = {"vocabulary": 50257, "positions": 1024, "dropout": 0.0}
model = FactGen(SimpleNamespace(start="warm", encoder=encoder, decoder=shape, **sizes))
torch.nn.init.normal_(model.tokens.weight, std=0.02)
writer = Writer(for_inference(model), quick=False)
gpt2 = for_inference(
    GPT2LMHeadModel(GPT2Config(n_layer=shape.blocks, n_head=shape.heads, n_embd=shape.width))
)
print(torch.cuda.get_device_name() if model.device.type == "cuda" else "no GPU", gpt2.dtype)

with torch.inference_mode():
    sources = [torch.randint(50000, (length,)).tolist() for length in (9, 30, 17)]
    plain, replayed = (kind(writer, sources, 6) for kind in (Decoding, GraphDecoding))
    for step, rows in enumerate([3, 3, 2, 2, 1, 1]):
        if step in (2, 4):
            plain.drop(0), replayed.drop(0)
        torch.testing.assert_close(replayed.step([step] * rows), plain.step([step] * rows), atol=0.05, rtol=0)
print("steps of fixed shape agree with plain ones")

for batch in given.batches:
    sources = torch.randint(50000, (batch, SOURCE)).tolist()
    calls = {
        "fgray": partial(fgray_writes, writer, sources),
        "transformers": partial(transformers_writes, gpt2, sources),
    }
    print(f"batch {batch}")
    report(race(given.rounds, **calls)[0], batch * NEW, "new tokens")
