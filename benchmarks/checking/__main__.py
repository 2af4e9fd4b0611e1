"""Claim checking: `python -m benchmarks.checking [ROW...]`. FGRAY_CNN_INDEX names an index of CNN's training split."""

from benchmarks.checking import highlights, labelled
from benchmarks.rows import run_rows

run_rows(
    {
        "qags": labelled.qags,
        "verdicts": labelled.verdicts,
        "highlights": highlights.verdicts,
        "speed": highlights.speed,
    },
    __doc__,
)
