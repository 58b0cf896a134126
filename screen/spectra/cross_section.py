"""How strongly a PAH absorbs starlight.

The terms are those that NASA's AmesPAHdbPythonSuite takes from Draine and Li (2007, ApJ 657, 810),
and for ions from Mattioda and others (2005, ApJ 629, 1183), so that the two can be compared.
"""

import numpy as np

from screen.support.arrays import Array

# Each resonance's wavelength (µm), width over wavelength, and strength.
_ULTRAVIOLET_BANDS = ((0.0722, 0.195, 79.7), (0.2175, 0.217, 12.3))
# Gaussians: each one's wavelength and twice its standard deviation (µm), and its area.
_BANDS_OF_IONS = (
    (1.05, 0.0805, 2.0e-2),
    (1.23, 0.20, 1.4e-2),
    (1.66, 0.037, 8.0e-5),
    (1.745, 0.045, 8.4e-5),
    (1.885, 0.015, 4.6e-5),
    (1.90, 0.135, -3.22e-4),
)
_RINGS_PER_CARBON = 0.4


def cross_section(per_micron: Array, n_carbon: Array, is_ion: Array) -> Array:
    """Molecules × wavenumbers, in 10⁻¹⁸ cm² for each carbon. Wavenumbers are in µm⁻¹."""
    microns = 1 / per_micron
    resonances = sum(_drude(microns, *band) for band in _ULTRAVIOLET_BANDS)
    uncut = resonances + 34.58 * 10 ** (-3.431 * microns)
    edge = 0.889 + 2.282 / np.sqrt(_RINGS_PER_CARBON * n_carbon)
    past_edge = per_micron / edge[:, None]
    cutoff = np.arctan(1e3 * (past_edge - 1) ** 3 / past_edge) / np.pi + 0.5
    of_ions = 0.15 * 10**-microns * np.exp(-0.1 * per_micron**2)
    of_ions += sum(_gaussian(microns, *band) for band in _BANDS_OF_IONS)
    return uncut * cutoff + is_ion[:, None] * of_ions


def _drude(microns: Array, centre: float, width: float, strength: float) -> Array:
    detuning = microns / centre - centre / microns
    return 2 / np.pi * width * centre * strength / (detuning**2 + width**2)


def _gaussian(microns: Array, centre: float, width: float, area: float) -> Array:
    return np.sqrt(2 / np.pi) * area / width * np.exp(-2 * ((microns - centre) / width) ** 2)
