"""The one type of spectrum, distances between spectra, and emission."""
