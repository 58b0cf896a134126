"""Spectra as continuous curves, in absorption or in emission."""

from dataclasses import dataclass
from typing import Any

from schemas.bands import EMISSION_ENERGY_EV
from schemas.errors import refuse_options
from schemas.grid import CENTRES
from screen.spectra.cascade import Temperature, emit_bins, emit_lines
from screen.spectra.profiles import DEFAULT_FWHM, Profile, profile_matrix
from screen.support.arrays import Array
from screen.support.quantities import magnitude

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
        """From a user's options, any of which may be a Quantity. None means the default."""
        options = {name: value for name, value in options.items() if value is not None}
        if not options.get("emission"):
            refuse_options(
                "has no effect on absorption: ask for emission",
                energy_ev=options.get("energy_ev"),
                temperature=options.get("temperature"),
            )
        for name in options.keys() & _UNITS.keys():
            options[name] = magnitude(options[name], _UNITS[name], name, name == "energy_ev")
        return cls(**options)

    def in_bins(self, intensity: Array, n_heavy: Array, n_hydrogen: Array) -> Array:
        if not self.emission:
            return intensity
        return emit_bins(intensity, n_heavy, n_hydrogen, self.energy_ev, self.temperature)

    def spread(self, strengths: Array, grid: Array, centres: Array = CENTRES) -> Array:
        return strengths @ profile_matrix(centres, grid, self.fwhm, self.profile, self.shift)

    def of_lines(self, wavenumbers: Array, intensities: Array, grid: Array) -> Array:
        if self.emission:
            intensities = emit_lines(wavenumbers, intensities, self.energy_ev, self.temperature)
        return self.spread(intensities, grid, wavenumbers)
