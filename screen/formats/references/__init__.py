"""Reading DFT and laboratory spectra into training tables."""
