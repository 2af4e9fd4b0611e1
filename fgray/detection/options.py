"""What the command line needs to know of detectors, without importing them."""

from typing import Literal

Kind = Literal["blend", "ngram", "roberta", "curvature", "factgen"]
DEFAULT_KIND: Kind = "blend"
