from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

from fgray.core.errors import FgrayError
from fgray.corpus.reader import open_corpus
from fgray.detection.examples import Example, distinct, share_out, training_passages
from fgray.detection.gathering import Articles, human_examples, labelled_examples, pair_examples
from fgray.detection.prose import word_count


def prose(words, name="word"):
    return " ".join(["The", name, "ended."] * (words // 3))


def examples(paired, unpaired):
    return [
        Example(f"{n}", machine, f"paired {n}") for n in range(paired) for machine in (False, True, True)
    ] + [Example(f"{n}", False, f"outlet {n // 3}") for n in range(unpaired)]


@pytest.mark.parametrize(("paired", "unpaired"), [(200, 0), (200, 90), (50, 600)])
def test_a_group_has_one_use_and_calibration_is_human(paired, unpaired):
    shared = share_out(examples(paired, unpaired), 0.1, 1000, seed=0, learns=True)
    assert len({(e.group, e.use) for e in shared}) == len({e.group for e in shared})
    counts = Counter((e.use, e.machine) for e in shared)
    assert counts["calibration", True] == 0
    assert counts["calibration", False] == pytest.approx(counts["training", False], abs=5)
    assert counts["test", False] == pytest.approx(0.1 * (paired + unpaired), rel=0.5)


def test_no_machine_text_is_given_up_while_other_humans_can_calibrate():
    shared = share_out(examples(50, 600), 0, 99, seed=0, learns=True)
    assert sum(e.machine and e.use == "training" for e in shared) == 100


def test_a_row_of_the_test_split_takes_its_group_out_of_training():
    shared = share_out([*examples(50, 60), Example("x", True, "paired 7", use="test")], 0, 30, 0, learns=True)
    assert {e.group for e in shared if e.use == "test"} == {"paired 7"}
    assert {e.use for e in shared if e.group == "paired 7"} == {"test"}


def test_too_few_texts_of_a_class_are_refused():
    with pytest.raises(FgrayError, match=r"machine texts .* and has 3"):
        share_out(examples(3, 90), 0, 30, seed=0, learns=True)


def test_copies_cut_at_other_lengths_count_once():
    assert len(distinct(Example(prose(words), False, "") for words in (60, 90, 300))) == 1


def test_the_classes_differ_neither_in_length_nor_in_how_they_stop():
    stream = np.random.default_rng(0)
    given = [Example(prose(n, f"h{n}"), False, "") for n in stream.integers(150, 900, 300)]
    given += [Example(prose(n, f"m{n}") + " and", True, "") for n in stream.integers(60, 260, 300)]
    found = training_passages(given, seed=0)
    human, machine = ([e.text for e in found if e.machine == flag] for flag in (False, True))
    assert stats.ks_2samp(list(map(word_count, human)), list(map(word_count, machine))).pvalue > 0.01
    stops = [np.mean([text.endswith(".") for text in texts]) for texts in (human, machine)]
    assert stops[0] == pytest.approx(stops[1], abs=0.1)


def test_a_pair_does_not_differ_in_length_or_layout(sample):
    table = pa.table({"text": [sample[1]["article"]]})
    written = sample[1]["article"][:600].replace(". ", ".\n").replace("'", "\u2019")
    human, machine = pair_examples(Articles(table, table[:0], table[:0]), [written])
    assert (human.text, human.group, human.use) == (machine.text, machine.group, "training")
    assert word_count(human.text) > 80


def read_labels(machine_label=None, **columns):
    with open_corpus(pa.table({"Text": ["a", "b"], **columns}), "labelled") as corpus:
        return {e.text: e.machine for e in labelled_examples(corpus, 10, 0, machine_label)}


@pytest.mark.parametrize(
    "columns",
    [
        {"label": ["human", "machine"]},
        {"LABEL": [" Human-written", "AI "]},
        {"Model": ["Human", "gpt-4"]},
        {"label": [1, 0], "machine_label": "0"},
        {"generated": [False, True], "machine_label": "TRUE"},
        {"label": [0.0, 1.0], "machine_label": "1"},
    ],
    ids=str,
)
def test_labels_are_read_as_people_write_them(columns):
    assert read_labels(**columns) == {"a": False, "b": True}


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"label": ["real", "fake"]}, "'real'.*--machine-label"),
        ({"label": [0, 1]}, "'0'.*--machine-label"),
        ({"label": ["human", None]}, "Row 1 has no label"),
        ({"kind": ["human", "machine"]}, "--label-column"),
    ],
)
def test_a_label_that_does_not_say_who_wrote_is_refused(columns, message):
    with pytest.raises(FgrayError, match=message):
        read_labels(**columns)


def test_a_rare_class_is_not_thinned_with_the_other():
    table = pa.table({"text": list(map(str, range(1000))), "label": ["machine"] * 990 + ["human"] * 10})
    with open_corpus(table, "labelled") as corpus:
        assert Counter(e.machine for e in labelled_examples(corpus, 100, 0, None)) == {True: 50, False: 10}


@pytest.mark.parametrize(("outlets", "groups"), [(2, 100), (25, 25)])
def test_outlets_are_the_groups_where_there_are_many(outlets, groups):
    table = pa.table(
        {"text": [f"Text {n}" for n in range(100)], "source": [str(n % outlets) for n in range(100)]}
    )
    with open_corpus(table, "articles") as corpus:
        assert len({e.group for e in human_examples(corpus, 100, 0)}) == groups


def test_a_labelled_files_humans_stay_in_training_while_a_corpus_can_calibrate():
    own = [Example("", False, f"labelled {n}", labelled=True) for n in range(100)]
    shared = share_out(examples(20, 120) + own, 0, 99, seed=0, learns=True)
    assert {e.use for e in shared if e.labelled} == {"training"}
