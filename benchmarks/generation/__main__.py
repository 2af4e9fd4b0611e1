"""The generator's speed on a CPU: `FGRAY_DATA=... python -m benchmarks.generation [ROW...]`."""

from benchmarks.generation import decoding, training
from benchmarks.rows import run_rows

if __name__ == "__main__":
    run_rows({"decoding": decoding.run, "decoding-loss": decoding.loss, "training": training.run}, __doc__)
