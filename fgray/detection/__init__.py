"""Telling machine-written text from human text."""
