"""Telling the user about rows that cannot be used."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from fgray.core.errors import FgrayError
from fgray.core.progress import log
from fgray.corpus.pieces import REJECTED
from fgray.corpus.writer import write_rows


def report_rejected(tables: Iterable[pa.Table], listing: Path) -> dict[str, int]:
    """Count `Rows.rejected` by reason. If there are any, log one line and list them in a result file."""
    rejected = pa.concat_tables([REJECTED.empty_table(), *tables])
    counts = dict(Counter(rejected["reason"].to_pylist()).most_common())
    if counts:
        write_rows(
            (row for batch in rejected.to_batches(10_000) for row in batch.to_pylist()), REJECTED, listing
        )
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in counts.items())
        log.warning(f"Skipped {len(rejected):,} of the rows ({reasons}). They are listed in {listing}")
    return counts


def refuse_duplicate_ids(ids: pa.Array | pa.ChunkedArray) -> None:
    counted = pc.value_counts(ids)
    if len(counted) == len(ids):
        return
    repeated = counted.field("values").filter(pc.greater(counted.field("counts"), 1))
    named = ", ".join(repr(name) for name in repeated[:5].to_pylist())
    more = f" and {len(repeated) - 5:,} more" if len(repeated) > 5 else ""
    raise FgrayError(
        f"Duplicate ids: {named}{more}. Make them unique, or number the rows instead with --id-column ''."
    )
