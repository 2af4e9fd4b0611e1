import random

import pyarrow as pa
import pyarrow.csv
import pytest

import fgray
from fgray.sources.rater import ArticleScores, Rater

MANNERS = {
    "low": "they lie to you and the truth is out",
    "mixed": "some say it may be so",
    "high": "the council said in a report on Monday",
}


def article(label, stream):
    return " ".join(stream.choices(MANNERS[label].split() + "one town water year".split(), k=25))  # noqa: SIM905


@pytest.fixture(scope="module")
def rows():
    stream, labels = random.Random(0), list(MANNERS)
    return pa.Table.from_pylist(
        [
            {
                "outlet": f"paper{number}.example",
                "text": article(labels[number % 3], stream),
                "label": labels[number % 3],
                "bias": ["Left", "right"][number % 2],
                "split": "train" if number < 15 else "test",
            }
            for _ in range(5)
            for number in range(21)
        ]
    )


@pytest.fixture(scope="module")
def blend(rows, tmp_path_factory):
    return fgray.train_rater(rows, tmp_path_factory.mktemp("rater"))


@pytest.fixture(scope="module")
def published(shared_ray, rows, tiny_encoder, tmp_path_factory):
    small = {"pretrained": str(tiny_encoder), "tokens": 32, "batch": 8, "rate": 5e-3}
    return fgray.train_rater(
        rows, tmp_path_factory.mktemp("rater"), recipe="paper", settings={"rater.encoder": small}
    )


@pytest.mark.parametrize("kind", ["blend", "published"])
def test_a_rater_is_tested_only_on_sources_that_it_has_not_seen(kind, rows, request):
    rater = request.getfixturevalue(kind)
    assert rater.manifest.results["sources"] == {"low": 5, "mixed": 5, "high": 5}
    figures = fgray.evaluate_rater(rows, rater.folder)
    assert [(row.value, row.sources, row.mae.value) for row in figures] == [
        (value, count, 0)
        for value, count in {"": 6, "low": 2, "mixed": 2, "high": 2, "left": 3, "right": 3}.items()
    ]


def test_a_rating_counts_distinct_articles_and_says_when_they_are_few(blend, tmp_path):
    stream = random.Random(1)
    once = article("low", stream)
    given = [("Owl.example", once), ("short", "Too short."), ("https://www.owl.example/", once)]
    given += [("=many", article("high", stream)) for _ in range(40)]
    table = pa.Table.from_pylist([{"source": source, "text": text} for source, text in given])
    owl, short, many = fgray.rate(table, blend.folder, out=tmp_path / "ratings.csv")
    assert (owl.source, owl.articles, sum(dict(owl.votes).values())) == ("Owl.example", 1, 1)
    assert "Too few" in owl.warning
    assert (short.rating, short.probabilities, short.articles) == (None, None, 0)
    assert (many.rating, many.articles, many.warning) == ("high", 40, None)
    assert sum(dict(many.probabilities).values()) == pytest.approx(1)
    assert [path.name for path in tmp_path.iterdir()] == ["ratings.csv"]
    assert pyarrow.csv.read_csv(tmp_path / "ratings.csv")["source"].to_pylist()[2] == "'=many"


@pytest.mark.parametrize(
    ("articles", "rating"),
    [
        ([[0.4, 0.3, 0.3], [0.4, 0.3, 0.3], [0, 0, 1]], "low"),
        ([[0.6, 0.4, 0], [0.1, 0.9, 0]], "mixed"),
        ([[0.9, 0.1, 0], [0.4, 0.6, 0]], "low"),
    ],
)
def test_the_majority_decides_and_a_tie_goes_to_the_higher_mean_probability(published, articles, rating):
    scores = [ArticleScores(source="a", digest=str(at), scores=each) for at, each in enumerate(articles)]
    assert next(Rater(published.folder).ratings(scores)).rating == rating


def test_too_few_sources_are_refused_and_leave_no_folder(rows, tmp_path):
    with pytest.raises(fgray.FgrayError, match="There are 6"):
        fgray.train_rater(rows.slice(0, 6), tmp_path / "rater")
    assert not (tmp_path / "rater").exists()


def test_articles_without_a_source_are_refused(blend):
    with pytest.raises(fgray.FgrayError, match="--source-column"):
        fgray.rate(["An article."], blend.folder)


def test_too_many_sources_for_a_blend_are_refused_before_any_is_read(tmp_path):
    labels = [list(MANNERS)[number % 3] for number in range(5001)]
    many = {"source": [f"s{n}" for n in range(5001)], "text": ["word " * 20] * 5001, "label": labels}
    with pytest.raises(fgray.FgrayError, match="up to 5,000 sources"):
        fgray.train_rater(pa.table(many), tmp_path / "rater", settings={"rater.mask_outlets": False})
    assert not (tmp_path / "rater").exists()
