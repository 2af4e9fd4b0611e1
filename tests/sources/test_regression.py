import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import f1_score, mean_absolute_error

from fgray.evaluation.ratings import rater_figures
from fgray.sources.ordinal import fit_ordinal, median_rating
from fgray.sources.regression import fit_regression


def sources(count, seed):
    """A dense and a sparse view that tell the label, and one that is noise."""
    stream = np.random.default_rng(seed)
    labels = stream.choice(3, count, p=[0.2, 0.4, 0.4])
    dense = 100 + stream.normal(size=(count, 5)) + labels[:, None] * [1, -1, 0, 0, 0]
    words = stream.random((count, 40)) < 0.2 + 0.15 * labels[:, None] * (np.arange(40) < 10)
    return [dense, sparse.csr_matrix(words.astype(float)), stream.normal(size=(count, 300))], labels


def scores(regression, views):
    return [view @ weights for view, weights in zip(views, regression.weights, strict=True)]


def test_left_out_scores_are_as_good_as_those_of_new_sources_and_noise_drops_out():
    (views, labels), (new_views, new_labels) = sources(300, 0), sources(3000, 1)
    regression = fit_regression(views, labels)
    parts = scores(regression, new_views)
    error = np.std(sum(parts) - new_labels)
    assert np.std(regression.left_out - labels) == pytest.approx(error, rel=0.1)
    assert error < 0.7 * new_labels.std()  # the true weights would give 0.61
    assert parts[2].std() < 0.15 * parts[0].std()
    assert (sum(scores(regression, views)) + regression.bias).mean() == pytest.approx(0, abs=0.01)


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
