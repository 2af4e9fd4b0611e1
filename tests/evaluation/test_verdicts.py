import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from fgray.evaluation.intervals import bootstrapped, share
from fgray.evaluation.verdicts import Outcomes, breakdown


def outcomes(scores, machine):
    scores = np.array(scores, float)
    return Outcomes(scores, scores > 2, np.array(machine, bool), np.arange(len(scores)))


def test_the_figures_equal_scikit_learns_with_ties():
    stream = np.random.default_rng(0)
    machine = stream.random(2000) < 0.3
    scores = (stream.normal(size=2000) + 2 * machine).round(1)
    found, (accused, caught, _) = outcomes(scores, machine).figures(), roc_curve(machine, scores)
    assert found.auroc.value == pytest.approx(roc_auc_score(machine, scores))
    assert found.caught_at_1_percent.value == pytest.approx(caught[accused <= 0.01].max())
    assert found.false_positives.value == np.mean(scores[~machine] > 2)
    assert found.auroc.low < 0.921 < found.auroc.high < found.auroc.low + 0.03  # the true area is 0.921


def test_an_abstention_is_a_miss_and_earns_nothing_on_human_text():
    found = outcomes([3, -np.inf, 0, 2.5, -np.inf], [1, 1, 0, 0, 0]).figures()
    assert (found.auroc.value, found.caught.value, found.false_positives.value) == (0.5, 0.5, 0.5)
    assert found.abstained == 0.4


def test_copies_within_a_group_do_not_narrow_an_interval():
    values = np.random.default_rng(0).normal(size=400)
    copied = values.repeat(9)
    (found,) = bootstrapped(lambda drawn: [np.average(copied, weights=drawn)], np.arange(400).repeat(9))
    assert found.high - found.low == pytest.approx(2 * 1.96 * values.std() / 20, rel=0.1)


def test_no_false_positive_is_not_a_rate_of_zero():
    assert share(np.zeros(100, bool)).high == pytest.approx(0.037, abs=0.001)


def test_each_generator_is_set_against_all_the_humans():
    tags = {
        "generator": ["a", "b", "b", "human", None],
        "attack": ["none", "none", "typos", "none", None],
        "task": pa.nulls(5, pa.string()),
        "source": [None, None, None, "Ledger", "Post"],
        "words": [60, 100, 450, 99, 100],
    }
    rows = breakdown(outcomes([3, 3, 0, 1, 2.5], [1, 1, 1, 0, 0]), pa.table(tags))
    assert [(r.by, r.value, r.machine, r.human, r.auroc and round(r.auroc.value, 2)) for r in rows] == [
        ("all", "", 3, 2, 0.67),
        ("generator", "a", 1, 2, 1),
        ("generator", "b", 2, 2, 0.5),
        ("attack", "none", 2, 2, 1),
        ("attack", "typos", 1, 2, 0),
        ("words", "under 100", 1, 1, 1),
        ("words", "100 to 199", 1, 1, 1),
        ("words", "400 or more", 1, 0, None),
        ("source", "Ledger", 0, 1, None),
        ("source", "Post", 0, 1, None),
    ]
