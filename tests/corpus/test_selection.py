import pyarrow as pa

from fgray.corpus.reader import open_corpus
from fgray.corpus.selection import some_pairs


def chosen(rows, count, seed):
    with open_corpus(pa.Table.from_pylist(rows), "articles") as corpus:
        return some_pairs(corpus, count, seed)["id"].to_pylist()


def test_the_choice_depends_on_the_seed_and_not_on_the_order_of_the_rows(sample):
    assert chosen(sample, 10, seed=0) == chosen(sample[::-1], 10, seed=0) != chosen(sample, 10, seed=1)


def test_repeats_and_rows_with_no_article_beside_their_claim_are_left_out():
    texts = ["The ferry sailed. It was late.", "The ferry sailed. It was late.", "Only one sentence."]
    assert chosen([{"text": text} for text in texts], 10, seed=0) == ["0"]


def test_a_corpus_with_only_a_training_split_gets_held_out_ones(sample):
    with open_corpus(
        pa.Table.from_pylist([row | {"split": "train"} for row in sample]), "articles"
    ) as corpus:
        assert set(corpus.with_hash_splits().read()["split"].to_pylist()) == {"train", "validation", "test"}
