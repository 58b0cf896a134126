"""Spectra as continuous curves, in absorption or in emission."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from schemas.bands import EMISSION_ENERGY_EV
from schemas.errors import InputError, refuse_options
from schemas.grid import CENTRES
from screen.emission.cascade import Temperature, emit_bins, emit_lines
from screen.emission.profiles import DEFAULT_FWHM, Profile, profile_matrix
from screen.quantities import magnitude
from screen.spectra import Array, Spectra

_UNITS = {"energy_ev": "eV", "temperature": "K", "fwhm": "1/cm", "shift": "1/cm"}


@dataclass(frozen=True)
class Rendering:
    """How to turn stored absorption into a curve. Widths and shifts are in cm⁻¹."""

    emission: bool = False
    energy_ev: float = EMISSION_ENERGY_EV
    temperature: Temperature = "cascade"
    profile: Profile = "lorentzian"
    fwhm: float = DEFAULT_FWHM
    shift: float = 0.0

    @classmethod
    def of(cls, **options: Any) -> "Rendering":
        """From a user's options, any of which may be a Quantity."""
        if not options.get("emission"):
            refuse_options(
                "has no effect on absorption: ask for emission",
                energy_ev=options.get("energy_ev"),
                temperature=options.get("temperature"),
            )
        for name in options.keys() & _UNITS.keys():
            options[name] = magnitude(options[name], _UNITS[name], name, name == "energy_ev")
        return cls(**options)

    def curves(self, spectra: Spectra, grid: Array) -> Array:
        """Molecules × grid, in km/mol or eV per cm⁻¹. Line lists are used where there are any."""
        if self.emission:
            require_absolute(spectra)
        if spectra.lines is None:
            return self.spread(
                self.in_bins(spectra.intensity, spectra.n_heavy, spectra.n_hydrogen), grid
            )
        return np.array(
            [self.spread(self._in_lines(*lines), grid, lines[0]) for lines in spectra.lines]
        )

    def in_bins(self, intensity: Array, n_heavy: Array, n_hydrogen: Array) -> Array:
        if not self.emission:
            return intensity
        return emit_bins(intensity, n_heavy, n_hydrogen, self.energy_ev, self.temperature)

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
