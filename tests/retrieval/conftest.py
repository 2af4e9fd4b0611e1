import pytest

from fgray.retrieval.int8 import Int8Encoder


@pytest.fixture(scope="session")
def encoder():
    return Int8Encoder()
