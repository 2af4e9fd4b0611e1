"""The demo's corpus: model-written articles about the invented country of Ostrevane. None of it is real."""

from pathlib import Path

ARTICLES = Path(__file__).with_name("articles.jsonl")
