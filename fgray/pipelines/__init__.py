"""The jobs that run on Ray: indexing, batches, training and the whole run."""
