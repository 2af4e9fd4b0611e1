"""Weights into modules: GPT-2's for the start, and stored ones."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor, nn

from fgray.core.errors import FgrayError
from fgray.core.pretrained import pretrained_folder, quiet_transformers
from fgray.core.storage import intact
from fgray.generation.model import FactGen
from fgray.generation.settings import Architecture, ModelSettings, Shape

M = TypeVar("M", bound=nn.Module)

_LAYERS = {
    "ln_1": "attention_norm",
    "attn.c_attn": "qkv",
    "attn.c_proj": "out",
    "ln_2": "feed_norm",
    "mlp.c_fc": "up",
    "mlp.c_proj": "down",
}


def initialised(build: Callable[[], M], seed: int) -> M:
    """A module with seeded random weights, drawn as GPT-2's were."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        with torch.device("meta"):
            module = build()
        for layer in module.to_empty(device="cpu").modules():
            if isinstance(layer, nn.LayerNorm):
                layer.reset_parameters()
            elif isinstance(layer, nn.Linear | nn.Embedding):
                nn.init.normal_(layer.weight, std=0.02)
            if isinstance(layer, nn.Linear):
                nn.init.zeros_(layer.bias)
    return module


def from_pretrained(settings: ModelSettings, seed: int) -> tuple[FactGen, Tokenizer]:
    """FactGen at step 0, and its tokenizer."""
    from transformers import AutoConfig, AutoTokenizer, GPT2Model

    quiet_transformers()
    folder = pretrained_folder(settings.pretrained)
    config = AutoConfig.from_pretrained(folder)
    if config.model_type != "gpt2" or config.n_positions < 1024 or config.activation_function != "gelu_new":
        raise FgrayError(f"{settings.pretrained} is not a standard GPT-2. Set model.pretrained to one.")
    architecture = Architecture(
        **settings.model_dump(),
        decoder=Shape(blocks=config.n_layer, width=config.n_embd, heads=config.n_head),
        vocabulary=config.vocab_size,
        positions=config.n_positions,
    )
    model = initialised(lambda: FactGen(architecture), seed)
    gpt2 = GPT2Model.from_pretrained(folder).state_dict()
    model.load_state_dict(model.state_dict() | _renamed(gpt2, config.n_layer))
    if settings.start == "warm":
        model.zero_new_maps()
    return model, AutoTokenizer.from_pretrained(folder).backend_tokenizer


def _renamed(gpt2: dict[str, Tensor], blocks: int) -> dict[str, Tensor]:
    weights = {"tokens.weight": gpt2["wte.weight"], "decoder.positions.weight": gpt2["wpe.weight"]}
    layers = {f"h.{i}.{old}": f"blocks.{i}.{new}" for i in range(blocks) for old, new in _LAYERS.items()}
    for old, new in (layers | {"ln_f": "norm"}).items():
        weights[f"decoder.{new}.weight"] = gpt2[f"{old}.weight"].t()  # GPT-2 stores [in, out]
        weights[f"decoder.{new}.bias"] = gpt2[f"{old}.bias"]
    return weights


def read_weights(path: Path) -> dict[str, Tensor]:
    try:
        return load_file(path)
    except SafetensorError as error:
        raise FgrayError(f"{path} is damaged ({error}). Copy it again, or train again.") from None


def loaded(build: Callable[[], M], path: Path) -> M:
    """A module with stored weights, in fp32 on the CPU."""
    with torch.device("meta"):
        module = build()
    with intact(path):  # another model's weights do not fit
        module.load_state_dict(read_weights(path), assign=True)
    return module.float()
