"""Diagnosing and fitting observations, similarity search, and rescoring."""
