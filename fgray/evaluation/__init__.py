"""Measures of a trained generator or detector."""
