"""Observed spectra: reading them, and reducing them to their PAH bands."""
