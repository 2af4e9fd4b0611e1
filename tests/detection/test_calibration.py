import numpy as np
import pytest

from fgray.core.errors import FgrayError
from fgray.detection.calibration import Calibration, check_fpr, lowest_fpr
from fgray.detection.scorer import read


def mean_of_words(passages):
    return np.array([np.array(passage.split(), float).mean() for passage in passages])


def texts(count, words, seed):
    """Their scores spread half as much at four times the length."""
    return [
        " ".join(map(str, row)) for row in np.random.default_rng(seed).integers(1000, size=(count, words))
    ]


@pytest.fixture(scope="module")
def calibration():
    return Calibration.fit(mean_of_words, texts(2000, 400, seed=0) + texts(2000, 45, seed=1), longest=400)


@pytest.mark.parametrize("words", [40, 70, 140, 400])
def test_short_and_long_texts_have_the_stated_false_positive_rate(calibration, words):
    readings = read(mean_of_words, texts(3000, words, seed=words))
    flagged = [calibration.p_value(reading.score, words) <= 0.1 for reading in readings]
    assert np.mean(flagged) == pytest.approx(0.1, abs=0.02)


def test_a_p_value_is_the_rank_with_ties_against_an_accusation():
    calibration = Calibration(np.array([[1.0, 2, 2, 3]]), np.full(4, 40))
    assert [calibration.p_value(score, 900) for score in (0, 2, 2.5, 9)] == [5 / 5, 4 / 5, 2 / 5, 1 / 5]


def test_a_text_longer_than_all_the_calibrations_is_seldom_accused():
    calibration = Calibration.fit(mean_of_words, texts(500, 60, seed=0), longest=400)
    p_values = [calibration.p_value(r.score, 400) for r in read(mean_of_words, texts(500, 400, seed=1))]
    assert np.mean(np.array(p_values) <= 0.1) < 0.1
    assert calibration.p_value(1000, 400) == 1 / 501


@pytest.mark.parametrize(("texts", "scorers", "lowest"), [(99, 1, 0.01), (16, 1, 0.059), (300, 2, 0.0067)])
def test_the_lowest_rate_that_is_suggested_is_accepted(texts, scorers, lowest):
    assert lowest_fpr(texts, scorers) == lowest
    check_fpr(lowest, texts, scorers)
    with pytest.raises(FgrayError, match=f"--fpr {lowest} or more"):
        check_fpr(0.9 * lowest, texts, scorers)
