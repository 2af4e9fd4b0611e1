import pytest

from fgray.core.errors import FgrayError
from fgray.core.storage import publishing


def test_folder_appears_whole_or_not_at_all(tmp_path):
    with pytest.raises(ZeroDivisionError), publishing(tmp_path / "shard") as scratch:
        (scratch / "half").write_text(str(1 / 0))
    assert not list(tmp_path.iterdir())
    for text in ("first", "a retry of the same unit"):
        with publishing(tmp_path / "shard") as scratch:
            (scratch / "file").write_text(text)
    assert [path.read_text() for path in tmp_path.glob("*/*")] == ["first"]


def test_worker_that_cannot_see_the_index_says_so(tmp_path):
    with pytest.raises(FgrayError, match="storage that all nodes share"), publishing(tmp_path / "far/shard"):
        pass
