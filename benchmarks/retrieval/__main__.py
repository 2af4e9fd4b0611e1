"""Retrieval beside its peers: `FGRAY_DATA=... python -m benchmarks.retrieval [ROW...]`."""

from benchmarks.retrieval import dense, documents, embedding, facts, indexing, resume, startup
from benchmarks.rows import run_rows

ROWS = {
    "index": lambda: indexing.run(1),
    "index-10x": lambda: indexing.run(10),
    "documents": lambda: documents.run(1),
    "documents-10x": lambda: documents.run(10),
    "embedding": embedding.run,
    "facts": facts.run,
    "agreement": facts.agreement,
    "dense": dense.run,
    "startup": startup.run,
    "own-article": facts.own_article,
    "resume": resume.run,
}

run_rows(ROWS, __doc__)
