"""Which split a row belongs to: by its file's name, by a column, or by its content."""

import re

from xxhash import xxh3_64_intdigest

SPLITS = ("train", "validation", "test")
_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "valid", "val", "dev"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}
_NAME = "|".join(_NAMES)
# The word ends the stem, but for shard numbers: news_train.csv is a split and train_crash.csv is not.
_FILE = re.compile(rf"(?:^|[-_. ])({_NAME})(?:[-_ ]?\d[\da-f]*|[-_](?:of|set|data|split|[\da-f]{{8,}}))*+\.")


def split_name(written: str) -> str | None:
    name = written.strip().lower()
    return _NAMES.get(name, name) or None


def split_of_file(path: str) -> str | None:
    *folders, name = path.lower().split("/")
    if found := _FILE.search(name):
        return _NAMES[found[1]]
    return next(filter(None, (_NAMES.get(name.removeprefix("split=")) for name in reversed(folders))), None)


def split_by_content(article: str) -> str:
    """75% train, 15% validation and 10% test. Copies of an article land together, in any corpus."""
    share = xxh3_64_intdigest(article.encode()) % 100
    return SPLITS[(share >= 75) + (share >= 90)]
