"""Spectra as continuous curves, in absorption or in emission."""

from dataclasses import dataclass

import numpy as np

from schemas.bands import EMISSION_ENERGY_EV
from schemas.errors import InputError
from schemas.grid import CENTRES
from screen.emission.cascade import Temperature, emit_bins, emit_lines
from screen.emission.profiles import DEFAULT_FWHM, Profile, profile_matrix
from screen.spectra import Array, Spectra


@dataclass(frozen=True)
class Rendering:
    """How to turn stored absorption into a curve. Widths and shifts are in cm⁻¹."""

    emission: bool = False
    energy_ev: float = EMISSION_ENERGY_EV
    temperature: Temperature = "cascade"
    profile: Profile = "lorentzian"
    fwhm: float = DEFAULT_FWHM
    shift: float = 0.0

    def curves(self, spectra: Spectra, grid: Array) -> Array:
        """Molecules × grid, in km/mol or eV per cm⁻¹. Line lists are used where there are any."""
        if self.emission:
            require_absolute(spectra)
        if spectra.lines is None:
            return self.spread(
                self.in_bins(spectra.intensity, spectra.n_carbon, spectra.n_hydrogen), grid
            )
        return np.array(
            [self.spread(self._in_lines(*lines), grid, lines[0]) for lines in spectra.lines]
        )

    def in_bins(self, intensity: Array, n_carbon: Array, n_hydrogen: Array) -> Array:
        if not self.emission:
            return intensity
        return emit_bins(intensity, n_carbon, n_hydrogen, self.energy_ev, self.temperature)

    def spread(self, strengths: Array, grid: Array, centres: Array = CENTRES) -> Array:
        return strengths @ profile_matrix(centres, grid, self.fwhm, self.profile, self.shift)

    def _in_lines(self, wavenumbers: Array, intensities: Array) -> Array:
        if not self.emission:
            return intensities
        return emit_lines(wavenumbers, intensities, self.energy_ev, self.temperature)


def require_absolute(spectra: Spectra) -> None:
    if not spectra.absolute.all():
        raise InputError(
            'emission needs absolute intensities, which some rows lack: add --where "absolute"'
        )


def emitted(spectra: Spectra, energy_ev: float, temperature: Temperature) -> Array:
    """The energy (eV) that each bin emits."""
    require_absolute(spectra)
    return emit_bins(
        spectra.intensity, spectra.n_carbon, spectra.n_hydrogen, energy_ev, temperature
    )
