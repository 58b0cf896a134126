"""The one correction that harmonic spectra get when they are compared with observations."""

# Against gas-phase spectra, harmonic DFT understates the ratio of the 11.2 to the 3.3 µm band by
# 34% (Lemmens and others 2023, Faraday Discussions, doi:10.1039/D2FD00180B).
STRETCH_SCALE = 0.66
# The aromatic C–H stretches, in cm⁻¹.
STRETCH_RANGE = (2980.0, 3250.0)
