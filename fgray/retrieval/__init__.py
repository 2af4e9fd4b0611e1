"""Indexes over a corpus, and the facts that they give a claim."""
