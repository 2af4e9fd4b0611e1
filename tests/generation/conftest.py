import pytest
import torch

from fgray.generation.vocabulary import Vocabulary
from fgray.generation.weights import from_pretrained


@pytest.fixture(scope="package")
def vocabulary(tiny_recipe, tiny_gpt2):
    return Vocabulary(tiny_gpt2 / "tokenizer.json", tiny_recipe.model)


@pytest.fixture(params=["warm", "random"])
def model(request, tiny_recipe):
    """With new maps that are far from zero, so that the encoder matters."""
    model, _ = from_pretrained(tiny_recipe.model.model_copy(update={"start": request.param}), seed=0)
    torch.manual_seed(1)
    for parameter in model.new_maps():
        torch.nn.init.normal_(parameter, std=0.3)
    return model.eval()


@pytest.fixture
def sources(vocabulary, sample):
    return [
        vocabulary.source(sample[0]["highlights"], [sample[1]["article"][:200]]),
        vocabulary.source("The ferry is late."),
        vocabulary.source(sample[2]["highlights"]),
    ]


@pytest.fixture
def articles(vocabulary, sample):
    return [
        [vocabulary.start, *vocabulary.article(sample[i]["article"])[:n]] for i, n in enumerate([9, 30, 17])
    ]
