"""The factuality of outlets."""
