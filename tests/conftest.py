import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
from hypothesis import settings

import fgray
from fgray.pipelines.runtime import ray_session
from fgray.sample import ARTICLES

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared_ray():
    """One private Ray for all the tests that need one."""
    os.environ.pop("RAY_ADDRESS", None)
    with ray_session():
        yield


@pytest.fixture(scope="session")
def free_port():
    def find():
        with socket.create_server(("127.0.0.1", 0)) as free:
            return free.getsockname()[1]

    return find


@pytest.fixture(scope="session")
def until():
    def wait(condition, seconds=180):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < deadline, "it did not happen in time"
            time.sleep(0.25)
        return found

    return wait


@pytest.fixture(scope="session")
def s3(tmp_path_factory, free_port, until):
    """MinIO on loopback, with the bucket `news`. Processes that start from now on use it too."""
    from pyarrow import fs

    if not shutil.which("minio"):
        pytest.skip("MinIO's server is not on the PATH")
    folder, port, secret = tmp_path_factory.mktemp("s3"), free_port(), os.urandom(8).hex()
    command = [
        "minio",
        "server",
        "--quiet",
        "--certs-dir",
        folder,
        "--address",
        f"127.0.0.1:{port}",
        folder / "data",
    ]
    own = {
        "MINIO_ROOT_USER": secret,
        "MINIO_ROOT_PASSWORD": secret,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
    }
    variables = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": secret,
        "AWS_SECRET_ACCESS_KEY": secret,
        "AWS_EC2_METADATA_DISABLED": "true",
        "FGRAY_CACHE": str(folder / "cache"),
    }

    def ready():
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/minio/health/cluster", trust_env=False).is_success

    with pytest.MonkeyPatch.context() as patch, subprocess.Popen(command, env=os.environ | own) as server:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in variables.items():
            patch.setenv(name, value)
        try:
            until(ready)
            store = fs.S3FileSystem(
                endpoint_override=variables["AWS_ENDPOINT_URL"], allow_bucket_creation=True
            )
            store.create_dir("news")
            yield store
        finally:
            server.terminate()


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("FGRAY_DATA")
    if not folder:
        pytest.skip("FGRAY_DATA does not name a folder of real news")
    return Path(folder)


@pytest.fixture(scope="session")
def sample():
    return [json.loads(line) for line in ARTICLES.read_text().splitlines()]


@pytest.fixture(scope="session")
def tiny_gpt2(tmp_path_factory, sample):
    """The folder of a two-layer GPT-2 with random weights, and a tokenizer fitted to the sample."""
    import torch
    from tokenizers import ByteLevelBPETokenizer
    from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast

    folder = tmp_path_factory.mktemp("gpt2")
    tokenizer = ByteLevelBPETokenizer()
    articles = [row["article"] for row in sample]
    tokenizer.train_from_iterator(articles, 2000, special_tokens=["<|endoftext|>"], show_progress=False)
    PreTrainedTokenizerFast(tokenizer_object=tokenizer._tokenizer).save_pretrained(folder)
    torch.manual_seed(0)
    config = GPT2Config(vocab_size=2000, n_embd=32, n_layer=2, n_head=4, bos_token_id=0, eos_token_id=0)
    gpt2 = GPT2LMHeadModel(config)
    for parameter in gpt2.parameters():  # biases and norms too, so that a mix-up among them shows
        parameter.data += 0.1 * torch.randn_like(parameter)
    gpt2.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_recipe(tiny_gpt2):
    from fgray.pipelines.recipe import load_recipe

    shape = {"blocks": 1, "width": 16, "heads": 2}
    return load_recipe(
        "demo",
        {
            "model": {
                "pretrained": str(tiny_gpt2),
                "encoder": shape,
                "reconstructor": shape,
                "article_words": 60,
            },
            "training": {"batch": 4, "warm_up": "2 steps", "stage1": "3 steps", "stage2": "2 steps"},
            "training.rates": {"encoder": 3e-3, "decoder": 1e-3, "tokens": 1e-3, "reconstructor": 2e-3},
            "training.validation_articles": 8,
            "sampling.tokens": 160,  # a random GPT-2's tokens are parts of words
        },
    )


@pytest.fixture(scope="session")
def tiny_run(shared_ray, tiny_recipe, tmp_path_factory):
    """Every stage on the sample, with the tiny GPT-2."""
    return fgray.run(ARTICLES, tmp_path_factory.mktemp("work"), recipe=tiny_recipe)


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory, tiny_gpt2):
    """The folder of a one-layer RoBERTa with random weights."""
    import torch
    from transformers import RobertaConfig, RobertaModel

    folder = tmp_path_factory.mktemp("roberta")
    shutil.copy(tiny_gpt2 / "tokenizer.json", folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    RobertaModel(
        RobertaConfig(vocab_size=2000, max_position_embeddings=514, initializer_range=0.1, **sizes)
    ).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def gushing():
    """Invented text in a chat model's manner."""
    return (
        "In a groundbreaking development, the town of Dunnowick has unveiled an ambitious initiative aimed at "
        "revitalizing its historic waterfront, marking a significant milestone for the community. The project, which "
        "has garnered widespread attention, underscores the town's unwavering commitment to sustainability and "
        "innovation. Local officials emphasized the importance of collaboration, highlighting the pivotal role that "
        "residents have played in shaping the vision. Furthermore, the initiative is expected to foster economic "
        "growth, creating new opportunities for businesses and families alike. As the town navigates the challenges "
        "that lie ahead, the project serves as a testament to the resilience of its people, paving the way for a "
        "brighter and more inclusive future for generations to come."
    )
