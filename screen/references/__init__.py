"""Reference spectra, from DFT or the laboratory: importing them, and scoring against them."""
