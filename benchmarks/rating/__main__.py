"""Source rating over five folds of sources: `python -m benchmarks.rating [ROW...]`."""

from benchmarks.rating import folds
from benchmarks.rows import run_rows

run_rows({"blend": folds.blend, "encoder": folds.encoder}, __doc__)
