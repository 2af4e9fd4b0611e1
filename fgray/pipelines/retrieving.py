"""Facts for a batch of claims."""

from collections.abc import Sequence
from functools import partial

from fgray.core.artefact import Folder, fingerprint
from fgray.core.mirror import local_path
from fgray.core.pretrained import pretrained_folder
from fgray.core.records import Retrieved
from fgray.corpus.reader import Corpus, Input, ReadOptions
from fgray.corpus.results import Results
from fgray.pipelines.batches import open_batch, run_batches
from fgray.retrieval.filters import Day
from fgray.retrieval.options import Method
from fgray.retrieval.retriever import BATCH, Retriever


def retrieve(
    claims: Input | Corpus,
    index: Folder,
    *,
    out: Folder | None = None,
    method: Method = "tfidf",
    documents: int = 10,
    facts: int = 5,
    sources: Sequence[str] = (),
    not_sources: Sequence[str] = (),
    before: Day | None = None,
    after: Day | None = None,
    options: ReadOptions = ReadOptions(),  # noqa: B008
    ray_above: int | None = None,
) -> Results[Retrieved]:
    """The nearest documents and facts for each claim. A row never retrieves its own article.

    More than `ray_above` claims go through Ray Data; by default, about a minute's work.
    """
    worker = partial(
        Retriever,
        local_path(index),
        method=method,
        documents=documents,
        facts=facts,
        sources=sources,
        not_sources=not_sources,
        before=before,
        after=after,
    )
    opened = worker().index  # a mistake in the settings shows here, before any input is read
    on_demand = facts > 0 and not opened.segments  # some 300 sentences to embed for each claim
    with open_batch(claims, "claims", options, out) as corpus:
        if facts or method == "dense":
            pretrained_folder(opened.encoder)  # one download for all workers
        return run_batches(
            worker,
            corpus,
            Retrieved,
            what="Retrieving",
            work=fingerprint(opened.artefact.version, repr(worker.keywords)),
            out=out,
            batch_size=8 if on_demand else BATCH,
            ray_above=(200 if on_demand else 20_000) if ray_above is None else ray_above,
            gpu=True,
        )
