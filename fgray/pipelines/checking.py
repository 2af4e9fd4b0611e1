"""Verdicts on the claims of a batch of texts."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from fgray.checking.checker import Checker, evidence_retriever
from fgray.checking.options import DEFAULT_JUDGE
from fgray.core.artefact import Folder, fingerprint
from fgray.core.errors import FgrayError
from fgray.core.mirror import local_path
from fgray.core.pretrained import pretrained_folder
from fgray.core.progress import log
from fgray.core.records import Checked
from fgray.corpus.reader import Corpus, Input, ReadOptions
from fgray.corpus.results import Results
from fgray.pipelines.batches import open_batch, run_batches
from fgray.retrieval.filters import Day
from fgray.retrieval.options import DEFAULT_ENCODER
from fgray.retrieval.retriever import Retriever


def check(
    texts: Input | Corpus,
    index: Folder | None = None,
    *,
    judge: Folder = DEFAULT_JUDGE,
    out: Folder | None = None,
    sources: Sequence[str] = (),
    not_sources: Sequence[str] = (),
    before: Day | None = None,
    after: Day | None = None,
    options: ReadOptions = ReadOptions(),  # noqa: B008
) -> Results[Checked]:
    """Whether each text's claims are supported: by the row's `evidence` if it has any, else by the index.

    The filters choose the indexed articles that may serve as evidence.
    """
    filters = {"sources": sources, "not_sources": not_sources, "before": before, "after": after}
    if not index and any(filters.values()):
        raise FgrayError("Sources and dates choose among indexed articles. Give --index too.")
    retriever = partial(evidence_retriever, local_path(index), **filters) if index else None
    opened = retriever and retriever().index
    with open_batch(texts, "checked", options, out) as corpus:
        if not opened:
            _need_evidence(corpus)
        pretrained_folder(opened.encoder if opened else DEFAULT_ENCODER)  # one download for all workers
        pretrained_folder(str(judge))
        return run_batches(
            partial(_checker, retriever, str(Path(judge).resolve() if Path(judge).is_dir() else judge)),
            corpus,
            Checked,
            what="Checking",
            work=fingerprint(opened and opened.artefact.version, str(judge), repr(filters)),
            out=out,
            batch_size=16,
            ray_above=1000,
            gpu=True,
        )


def _checker(retriever: Callable[[], Retriever] | None, judge: str) -> Checker:
    return Checker(retriever() if retriever else None, judge)


def _need_evidence(corpus: Corpus) -> None:
    without = sum(piece.read().table["evidence"].null_count for piece in corpus.pieces)
    if without == corpus.rows:
        raise FgrayError("There is nothing to check against. Give --index, or rows with an evidence column.")
    if without:
        log.info(f"Rows without evidence get not_enough, as there is no index: {without:,}")
