import random

import httpx
import pyarrow as pa
import pytest

import fgray
from fgray.serving.plan import Plan
from fgray.serving.server import serving


@pytest.fixture(scope="session")
def outlets(sample):
    stream = random.Random(0)
    return [
        {"source": f"paper{number}.example", "text": row["article"][:300], "label": str(number % 3)}
        for number in range(12)
        for row in stream.sample(sample, 2)
    ]


@pytest.fixture(scope="package")
def address(tiny_run, outlets, free_port):
    fgray.train_rater(pa.Table.from_pylist(outlets), tiny_run.folder / "rater")
    with serving(Plan(work=str(tiny_run.folder), replicas=1), port=free_port()) as address:
        yield address


@pytest.fixture(scope="package")
def client(address):
    with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
        yield client
