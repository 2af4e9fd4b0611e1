"""The error that a user can mend."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

# Each library, and Ray around it, has its own class for this. The last is NumPy's wording.
_FULL = re.compile(r"No space left on device|Disk quota exceeded|\d+ requested and \d+ written")


class FgrayError(Exception):
    """A mistake in the input or settings. The message gives the cause and the mend in a line or two."""


@contextmanager
def needing_room(place: object) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if isinstance(error, FgrayError) or not _FULL.search(str(error)):
            raise
        raise FgrayError(
            f"The disk filled up while writing {place}. Make room there and in TMPDIR, and run the same command."
        ) from error
