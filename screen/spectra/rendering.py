"""Spectra as continuous curves, in absorption or in emission."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from schemas.errors import refuse_options
from schemas.grid import CENTRES
from screen.spectra.binning import LineTable, join_bands
from screen.spectra.cascade import Emitters, Temperature, emit_bins, emit_lines
from screen.spectra.fields import DEFAULT_FIELD, Field, chosen_field
from screen.spectra.profiles import DEFAULT_FWHM, Profile, profile_matrix
from screen.support.arrays import Array
from screen.support.quantities import magnitude

_UNITS = {"temperature": "K", "fwhm": "1/cm", "shift": "1/cm"}


@dataclass(frozen=True)
class Rendering:
    """How to turn stored absorption into a curve. Widths and shifts are in cm⁻¹."""

    emission: bool = False
    field: Field = DEFAULT_FIELD
    temperature: Temperature = "cascade"
    profile: Profile = "lorentzian"
    fwhm: float = DEFAULT_FWHM
    shift: float = 0.0

    @classmethod
    def of(cls, field: Any = None, energy_ev: Any = None, **options: Any) -> Rendering:
        """From a user's options, any of which may be a Quantity. None means the default."""
        options = {name: value for name, value in options.items() if value is not None}
        if not options.get("emission"):
            refuse_options(
                "has no effect on absorption: ask for emission",
                field=field,
                energy_ev=energy_ev,
                temperature=options.get("temperature"),
            )
        for name in options.keys() & _UNITS.keys():
            options[name] = magnitude(options[name], _UNITS[name], name)
        return cls(field=chosen_field(field, energy_ev) or DEFAULT_FIELD, **options)

    def in_bins(self, shares: Array, totals: Array, emitters: Emitters) -> Array:
        if not self.emission:
            return join_bands(shares, totals)
        return emit_bins(shares, totals, emitters, self.field, self.temperature)

    def spread(
        self, strengths: Array, grid: Array, centres: Array = CENTRES, onto: Array | None = None
    ) -> Array:
        profiles = profile_matrix(centres, grid, self.fwhm, self.profile, self.shift)
        return strengths @ (profiles if onto is None else profiles @ onto)

    def of_lines(
        self, lines: LineTable, emitters: Emitters, grid: Array, onto: Array | None = None
    ) -> Array:
        """`emitters` are those of all rows, of which the table has some."""
        strengths = lines.intensities.astype(float)
        if self.emission:
            photons = emitters.take(lines.rows).photons(self.field)
            wavenumbers = lines.wavenumbers.astype(float)
            strengths = emit_lines(wavenumbers, strengths, photons, self.temperature)
        if onto is not None:
            # What a line gives changes smoothly with its place, so the grid's points stand for all.
            at_grid = (profile_matrix(grid, grid, self.fwhm, self.profile, self.shift) @ onto).T
            gains = (np.interp(lines.wavenumbers, grid, each) for each in at_grid)
            return np.column_stack([(strengths * gain).sum(axis=1) for gain in gains])
        pairs = zip(strengths, lines.wavenumbers, strict=True)
        return np.array([self.spread(own, grid, centres) for own, centres in pairs])
