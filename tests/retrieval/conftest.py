import pytest

from fgray.retrieval.encoder import Int8Encoder


@pytest.fixture(scope="session")
def encoder():
    return Int8Encoder()
