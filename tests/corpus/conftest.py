import pytest

from fgray.corpus.reader import ReadOptions, open_corpus


@pytest.fixture(scope="session")
def read():
    """Every row of an input, as dicts."""

    def rows(input, role="articles", **options):
        with open_corpus(input, role, ReadOptions(**options)) as corpus:
            return corpus.read().to_pylist()

    return rows


@pytest.fixture
def write(tmp_path):
    def file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return file
