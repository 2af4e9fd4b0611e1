"""Names that the command line needs. `fgray --help` loads this, so it imports nothing heavy."""

from typing import Literal

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

Method = Literal["tfidf", "bm25", "dense"]
