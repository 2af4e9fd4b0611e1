"""The server under load: `python -m benchmarks.serving [ROW...]`. FGRAY_WORK holds a dense index and a model."""

from benchmarks.rows import run_rows
from benchmarks.serving import rates, resilience

run_rows(
    {
        "detect": rates.detect,
        "generate": rates.generate,
        "replicas": resilience.replicas,
        "overload": resilience.overload,
    },
    __doc__,
)
