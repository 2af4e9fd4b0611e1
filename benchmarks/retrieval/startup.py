"""`fgray retrieve --text` as a whole process, with a warm disk."""

import subprocess
from functools import partial

from benchmarks.retrieval.data import dense_index, lexical_index
from benchmarks.timing import FGRAY, race


def run():
    def retrieve(index, *options):
        command = [
            FGRAY,
            "retrieve",
            "--index",
            index,
            "--text",
            "Floods force thousands from their homes",
            *options,
        ]
        return partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL)

    commands = {
        "dense index": retrieve(dense_index()),
        "dense index, --method dense": retrieve(dense_index(), "--method", "dense"),
        "--facts 0, dense index": retrieve(dense_index(), "--facts", "0"),
        "--facts 0, CNN": retrieve(lexical_index(1), "--facts", "0"),
        "--facts 0, ten times CNN": retrieve(lexical_index(10), "--facts", "0"),
        "CNN without vectors": retrieve(lexical_index(1)),
    }
    for name, seconds in race(3, **commands)[0].items():
        print(f"{name}: {seconds:.2f} s")
