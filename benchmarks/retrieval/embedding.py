"""Sentence embedding against sentence-transformers' defaults, on every core."""

from benchmarks.retrieval.data import column, corpus
from benchmarks.timing import race, report
from fgray.core.pretrained import pretrained_folder
from fgray.retrieval.facts import fact_sentences
from fgray.retrieval.int8 import Int8Encoder
from fgray.retrieval.options import DEFAULT_ENCODER
from fgray.retrieval.vectors import unit_length


def peer_encoder():
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(str(pretrained_folder(DEFAULT_ENCODER)), device="cpu")


def run():
    articles = column(corpus()[2:3], "article")[:100].to_pylist()
    sentences = [sentence for article in articles for sentence in fact_sentences(article)]
    ours, peer = Int8Encoder(), peer_encoder()
    seconds, vectors = race(
        2, fgray=lambda: ours(sentences), sentence_transformers=lambda: peer.encode(sentences)
    )
    report(seconds, len(sentences), "sentences")
    cosines = (unit_length(vectors["fgray"]) * vectors["sentence_transformers"]).sum(axis=1)
    print(f"cosine over {len(sentences):,} sentences: mean {cosines.mean():.4f}, least {cosines.min():.4f}")
