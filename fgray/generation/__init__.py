"""FactGen: the claim-to-article generator."""
