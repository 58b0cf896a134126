"""The level of theory and frequency scaling in which spectra are given by default."""

import numpy as np
from numpy.typing import NDArray

DEFAULT_LEVEL = "b3lyp/6-31g*"
# That of PAHdb before version 4.00.
SMALL_BASIS_LEVEL = "b3lyp/4-31g"
# For the two levels at which NASA's PAHdb computes: one factor for each range of wavenumbers.
PAHDB_SCALE_FACTORS = {
    SMALL_BASIS_LEVEL: (0.9563, 0.9523, 0.9595),
    DEFAULT_LEVEL: (0.9794, 0.9691, 0.9597),
}
PAHDB_SCALE_BREAKS = (1111.0, 2500.0)


def scale_wavenumbers(
    harmonic: NDArray[np.float64], factors: tuple[float, ...]
) -> NDArray[np.float64]:
    """Scale harmonic wavenumbers (cm⁻¹) by one factor, or by one for each of PAHdb's regions."""
    by_region = np.broadcast_to(factors, len(PAHDB_SCALE_BREAKS) + 1)
    return harmonic * by_region[np.digitize(harmonic, PAHDB_SCALE_BREAKS)]


def describe_convention(level: str | None) -> str:
    """How the frequencies of spectra at this level are scaled. None stands for imported DFT."""
    if level is None:
        return "harmonic, at each row's own level, scaled as its source scaled it"
    if level not in PAHDB_SCALE_FACTORS:
        return f"harmonic {level}, scaled as that level's training spectra are"
    factors = ", ".join(map(str, PAHDB_SCALE_FACTORS[level]))
    breaks = " and ".join(f"{value:g}" for value in PAHDB_SCALE_BREAKS)
    return f"harmonic {level}, scaled by {factors}, changing at {breaks} cm-1 unscaled"
