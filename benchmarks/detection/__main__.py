"""Detection: `FGRAY_DATA=... python -m benchmarks.detection [ROW...]`.

`folds` needs FGRAY_CNN_RUN and `table8` FGRAY_GOSSIPCOP_RUN: the folder of a `cpu` run on that corpus.
"""

from benchmarks.detection import folds, speed, table8
from benchmarks.rows import run_rows

run_rows({"folds": folds.run, "speed": speed.run, "table8": table8.run}, __doc__)
