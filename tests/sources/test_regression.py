import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import f1_score, mean_absolute_error

from fgray.evaluation.ratings import rater_figures
from fgray.sources.blend import Features, fit_blend
from fgray.sources.ordinal import fit_ordinal, median_rating
from fgray.sources.regression import fit_regression


def sources(count, seed):
    stream = np.random.default_rng(seed)
    labels = stream.choice(3, count, p=[0.2, 0.4, 0.4])
    states = 100 + stream.normal(size=(count, 8)) + labels[:, None] * (np.arange(8) < 2)
    style = stream.random((count, 40)) < 0.2 + 0.15 * labels[:, None] * (np.arange(40) < 10)
    return Features(sparse.csr_matrix(style.astype(float)), states), labels


def test_a_kernel_of_noise_drops_out():
    (_, states), labels = sources(150, 0)
    kernels = [np.corrcoef(states), np.corrcoef(np.random.default_rng(1).normal(size=(150, 20)))]
    regression = fit_regression(kernels, labels)
    signal, noise = (kernel @ duals for kernel, duals in zip(kernels, regression.duals, strict=True))
    assert noise.std() < 0.2 * signal.std()


def test_sources_that_are_left_out_are_rated_as_well_as_new_ones_and_no_better():
    (seen, labels), (new, new_labels) = sources(600, 0), sources(3000, 1)
    blend, left_out = fit_blend(seen, np.full(600, 10), labels)
    error = mean_absolute_error(new_labels, median_rating(blend.probabilities(blend.scores(new), 10)))
    assert mean_absolute_error(labels, left_out) == pytest.approx(error, abs=0.05)
    assert error < 0.4  # always "mixed" gives 0.6


def test_ratings_rise_with_the_score_and_few_articles_say_less():
    stream = np.random.default_rng(0)
    labels, articles = stream.choice(3, 500), stream.integers(1, 20, 500)
    ordinal = fit_ordinal(labels - 1 + stream.normal(size=500) / articles**0.5, articles, labels)
    probabilities = ordinal(np.array([-1.0, 0, 1]), 15)
    assert median_rating(probabilities).tolist() == [0, 1, 2]
    assert probabilities.sum(1) == pytest.approx(1)
    assert ordinal(np.ones(1), 1)[0, 2] < probabilities[2, 2] - 0.05


def test_the_figures_equal_scikit_learns():
    labels, ratings = np.random.default_rng(0).choice(3, (2, 50), p=[0.1, 0.3, 0.6])
    figures = rater_figures(labels, ratings)
    assert figures.macro_f1.value == pytest.approx(f1_score(labels, ratings, average="macro"))
    assert figures.mae.value == pytest.approx(mean_absolute_error(labels, ratings))
    assert figures.mae_of_always_high == pytest.approx(mean_absolute_error(labels, [2] * 50))
