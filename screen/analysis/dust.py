"""What lies under the bands: starlight, dust, extinction, and features that harmonic PAHs lack."""

from functools import cache
from itertools import product

import numpy as np

from screen.analysis.bins import Bins
from screen.spectra.fields import KELVIN_PER_WAVENUMBER
from screen.spectra.profiles import Profile, profile_matrix
from screen.support.arrays import Array
from screen.support.cache import cached_arrays

_STARLIGHT_KELVIN = 5000.0
_DUST_KELVIN = np.geomspace(35, 1500, 17)
_SILICATE_KELVIN = np.array([100.0, 200.0, 400.0, 800.0])
# Dust that is buried behind these depths of silicate, besides the screen, as in a galaxy's nucleus.
_BURIED_DEPTHS = (2.0, 5.0)
CURVES = ("G23", "CT06")
_BURIED_KELVIN = np.array([100.0, 170.0, 300.0, 500.0])
_CURVE_UM = np.geomspace(2.5, 22, 500)
# Wavelength and FWHM in µm. Aliphatic and anharmonic stretches, combination bands, the carbonyl
# band, and the complex at 17 µm, as Smith and others (2007, ApJ 656, 770) and Lai and others
# (2020, ApJ 905, 55) find them.
_OTHER_FEATURES = np.array(
    [
        (3.40, 0.03),
        (3.47, 0.10),
        (3.55, 0.10),
        (5.25, 0.10),
        (5.70, 0.20),
        (6.00, 0.10),
        (15.9, 0.32),
        (16.45, 0.23),
        (17.04, 1.1),
        (17.38, 0.21),
        (17.87, 0.29),
        (18.92, 0.36),
    ]
)
_WATER_ICE = np.array([(3.05, 0.35)])


def extinction(microns: Array, curve: str = "G23") -> Array:
    """Optical depth, over that at 9.7 µm. By default it is the Milky Way's mean."""
    return np.interp(microns, _CURVE_UM, _extinction_curves()[curve])


@cache
def _extinction_curves() -> dict[str, Array]:
    """Of Gordon and others (2023), and of Chiar and Tielens (2006) for the Galactic Centre."""

    def compute() -> dict[str, Array]:
        from astropy import units
        from dust_extinction.averages import CT06_MWGC
        from dust_extinction.parameter_averages import G23

        curves = zip(CURVES, (G23(Rv=3.1), CT06_MWGC()), strict=True)
        return {name: each(_CURVE_UM * units.um) / each(9.7 * units.um) for name, each in curves}

    # Importing that package would take a third of a fit's time.
    return cached_arrays("extinction", (CURVES, _CURVE_UM.tolist()), compute)


def continuum_shapes(bins: Bins, with_silicates: bool, with_buried: bool) -> Array:
    """Components × bins, each with a peak of 1. Dust has emissivities of ν⁰ and ν²."""
    wavenumbers = bins.centres
    depth = extinction(bins.microns)

    def planck(kelvin: Array) -> Array:
        return wavenumbers**3 / np.expm1(KELVIN_PER_WAVENUMBER * wavenumbers / kelvin[:, None])

    grey = planck(np.append(_DUST_KELVIN, _STARLIGHT_KELVIN))
    parts = [grey, grey[:-1] * wavenumbers**2]
    if with_silicates:
        parts.append(planck(_SILICATE_KELVIN) * depth)
    if with_buried:
        for curve, buried in product(CURVES, _BURIED_DEPTHS):
            parts.append(planck(_BURIED_KELVIN) * np.exp(-buried * extinction(bins.microns, curve)))
    shapes = np.vstack(parts)
    return shapes / shapes.max(axis=1, keepdims=True)


def other_features(bins: Bins) -> Array:
    """Those that the bins reach, × bins. That of ice is negative."""
    emitted = _profiles(bins, _OTHER_FEATURES, "drude")
    return np.vstack([emitted, -_profiles(bins, _WATER_ICE, "gaussian")])


def _profiles(bins: Bins, features: Array, profile: Profile) -> Array:
    peaks, widths = features.T
    is_reached = (np.abs(bins.microns - peaks[:, None]) < widths[:, None]).any(axis=1)
    fwhm = np.hypot((1e4 * widths / peaks**2)[:, None], bins.resolution)
    shapes = profile_matrix(1e4 / peaks, bins.centres, fwhm, profile)[is_reached]
    return shapes / shapes.max(axis=1, keepdims=True)
