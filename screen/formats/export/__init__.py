"""Writing molecules and spectra for other programs."""
