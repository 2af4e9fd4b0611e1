"""The kinds of detector. Each is a `scorer.Scorer`."""
