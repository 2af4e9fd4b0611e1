"""Names that the command line needs. Only the standard library is imported, since `fgray --help` loads this."""

from typing import Literal

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

Method = Literal["tfidf", "bm25", "dense"]
