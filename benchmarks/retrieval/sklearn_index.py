"""The peer of `fgray index --no-dense`. It reads, fits and saves. Arguments: STOP_WORDS OUT FILE..."""

import pickle
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from sklearn.feature_extraction.text import TfidfVectorizer

stop_words, out, *files = sys.argv[1:]
articles = (
    text for path in files for text in pq.read_table(path, columns=["article"])["article"].to_pylist()
)
vectorizer = TfidfVectorizer(stop_words=stop_words.split(), sublinear_tf=True, dtype=np.float32)
matrix = vectorizer.fit_transform(articles)
with Path(out).open("wb") as file:
    pickle.dump((vectorizer, matrix), file, protocol=5)
