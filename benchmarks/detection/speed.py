"""The built-in detector against roberta-base-openai-detector, on every core. A trained default does the same work."""

import pandas as pd
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import fgray
from benchmarks.rows import data
from benchmarks.timing import race, report
from fgray.core.pretrained import pretrained_folder

PEER = "openai-community/roberta-base-openai-detector"


def peer(precision, batch):
    """Sorted by length, so that it pads little. It reads only a text's first 512 tokens."""
    folder = pretrained_folder(PEER)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    dtype = torch.bfloat16 if precision == "bf16" else torch.float32
    model = AutoModelForSequenceClassification.from_pretrained(folder, dtype=dtype).eval()
    if precision == "int8":
        model = torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear})

    @torch.inference_mode()
    def call(texts):
        ids = sorted(tokenizer(texts, truncation=True).input_ids, key=len)
        passes = (
            tokenizer.pad({"input_ids": ids[at : at + batch]}, return_tensors="pt")
            for at in range(0, len(ids), batch)
        )
        return [row for inputs in passes for row in model(**inputs).logits.softmax(1).tolist()]

    return call


def run():
    news = pd.read_parquet(data() / "machine_news.parquet").text.sample(200, random_state=1)
    gossip = pd.read_parquet(data() / "gossipcop.parquet").text.sample(100, random_state=1)
    ways = [("fp32", 4), ("bf16", 1), ("bf16", 4), ("int8", 1), ("int8", 4)]
    peers = {f"{precision}, batch {batch}": peer(precision, batch) for precision, batch in ways}
    seconds, _ = race(2, **{name: lambda call=call: call(list(news[:16])) for name, call in peers.items()})
    fastest = min(seconds, key=seconds.get)
    print("the peer's seconds for 16 texts:", {name: round(taken, 2) for name, taken in seconds.items()})
    for name, texts in {"machine_news": list(news), "gossipcop": list(gossip)}.items():
        print(f"{name}, {sum(len(text.split()) for text in texts) / len(texts):.0f} words a text")
        calls = {"fgray": fgray.detect, f"peer in {fastest}": peers[fastest]}
        seconds, _ = race(
            2, **{who: lambda call=call, texts=texts: call(texts) for who, call in calls.items()}
        )
        report(seconds, len(texts), "texts")
