"""`fgray index --no-dense` against a scikit-learn script, each as a whole process."""

import shutil
import sys
from pathlib import Path

from benchmarks.retrieval.data import WORK, corpus
from benchmarks.timing import FGRAY, execute, race, report
from fgray.retrieval.index import Index
from fgray.retrieval.terms import STOP_WORDS


def fit_sklearn(files, out):
    return execute(
        sys.executable, Path(__file__).with_name("sklearn_index.py"), " ".join(STOP_WORDS), out, *files
    )


def run(scale):
    files, out = corpus(scale), WORK / f"lexical-{scale}"

    def ours():
        shutil.rmtree(out, ignore_errors=True)
        return execute(FGRAY, "index", *files, "--no-dense", "--out", out)

    shutil.rmtree(out, ignore_errors=True)
    seconds, memory = race(
        1, fgray=ours, sklearn=lambda: fit_sklearn(files, WORK / f"sklearn-{scale}.pickle")
    )
    print(f"{len(Index(out).articles):,} articles")
    report(seconds)
    print(", ".join(f"{name}'s largest process: {size:.2f} GB" for name, size in memory.items()))
