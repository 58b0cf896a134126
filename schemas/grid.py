"""The spectral grid: the prediction paper's bins, carried on until O–H stretches fit."""

import numpy as np

N_BINS = 320
BIN_WIDTH = 11.88
EDGES = 6.95 + BIN_WIDTH * np.arange(N_BINS + 1)
EDGES.flags.writeable = False
CENTRES = (EDGES[:-1] + EDGES[1:]) / 2

# The bands meet at 1753 cm⁻¹, in the gap between skeletal modes and hydrogen stretches.
N_LOW_BINS = 147
BAND_NAMES = ("low", "high")
BANDS = (slice(0, N_LOW_BINS), slice(N_LOW_BINS, N_BINS))
BAND_OF_BIN = (np.arange(N_BINS) >= N_LOW_BINS).astype(np.int8)
# A neutral's km/mol for each heavy atom in the low band, and for each hydrogen in the high band.
TYPICAL_INTENSITY = (15.0, 25.0)
