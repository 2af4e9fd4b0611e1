import tracemalloc

import pytest

from fgray.core.records import Record
from fgray.corpus.results import Results, json_lines


def test_results_behave_as_a_list_of_records():
    records = [Record(id=text) for text in ["a\nb\r", "\u2028\x0b\x85", "é"]]
    results = Results(Record, [json_lines(records[:2]), b"", json_lines(records[2:])])
    assert (len(results), list(results), results[-1], results[1:]) == (3, records, records[-1], records[1:])
    assert results.table().to_pylist() == [record.model_dump() for record in records]
    with pytest.raises(IndexError):
        results[3]


def test_large_results_are_not_held_in_memory():
    tracemalloc.start()
    results = Results(Record, (json_lines([Record(id=f"{n:100000}")]) for n in range(300)))
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 2**20
    assert int(results[299].id) == 299
