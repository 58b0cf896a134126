"""The fast engine: a charge-aware MLP over fingerprint counts."""
