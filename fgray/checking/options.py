"""Names that the command line needs. `fgray --help` loads this, so it imports nothing heavy."""

DEFAULT_JUDGE = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
