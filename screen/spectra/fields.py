"""Radiation fields, and the photons that a molecule absorbs from one."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from schemas.bands import EMISSION_ENERGY_EV
from schemas.errors import InputError
from screen.spectra.cross_section import cross_section
from screen.support.arrays import Array
from screen.support.quantities import magnitude

KELVIN_PER_WAVENUMBER = 1.4387751
MAX_ENERGY_EV = 100.0
_KELVIN_RANGE = (1000.0, 1e6)
_WAVENUMBERS_PER_EV = 8065.544
# In cm⁻¹, as in NASA's AmesPAHdbPythonSuite. Hydrogen takes the photons past the upper end.
_EDGES = np.linspace(2500.0, 110_000.0, 431)
_CENTRES = (_EDGES[1:] + _EDGES[:-1]) / 2
_INTERSTELLAR_NAMES = ("isrf", "interstellar")
_NUMBER_AND_UNIT = re.compile(r"([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?)\s*(ev|k)?")
# Mathis, Mezger and Panagia (1983, A&A 128, 212): kelvin and dilution of three blackbodies.
# The second dilution is as Draine (2011) corrected it.
_DILUTE_STARS = ((7500.0, 1e-14), (4000.0, 1.65e-13), (3000.0, 4e-13))
# 8πhc², in erg µm⁴ / (cm² s).
_PLANCK_FACTOR = 1.4967e12
# A star's spectrum that ends while absorption is above this share of its peak is incomplete.
_MOST_AT_ENDS = 0.1
_TYPICAL_CARBONS = 54


class Photons(NamedTuple):
    """What molecules absorb: photons of `top_ev`, or of many energies up to that.

    `share_above` is molecules × _EDGES: how many of the photons have more than each energy.
    """

    top_ev: float
    share_above: Array | None = None

    def share_heating_to(self, energy_ev: Array) -> Array | float:
        """For molecules × energies: how many of the photons bring at least so much."""
        if self.share_above is None:
            return 1.0
        places = np.interp(energy_ev * _WAVENUMBERS_PER_EV, _EDGES, np.arange(len(_EDGES)))
        below = places.astype(int).clip(max=len(_EDGES) - 2)
        first, second = (np.take_along_axis(self.share_above, below + k, 1) for k in (0, 1))
        return first + (places - below) * (second - first)

    def take(self, molecules: slice) -> Photons:
        return (
            self if self.share_above is None else Photons(self.top_ev, self.share_above[molecules])
        )


@dataclass(frozen=True)
class Field:
    """The light that heats the molecules: one photon energy, or a spectrum."""

    name: str
    photon_ev: float | None = None
    # In each of the steps between _EDGES, on any scale.
    n_photons: Array | None = field(default=None, repr=False, compare=False)

    def __str__(self) -> str:
        return self.name

    @classmethod
    def of(cls, value: Any) -> Field:
        """From "8 eV", "17000 K", "isrf", a Quantity, or a number: eV up to 100, and else K."""
        if isinstance(value, Field):
            return value
        if hasattr(value, "unit"):
            is_temperature = value.unit.is_equivalent("K")
            unit = "K" if is_temperature else "eV"
            value = f"{magnitude(value, unit, 'the field', not is_temperature)} {unit}"
        text = str(value).strip().lower()
        if text in _INTERSTELLAR_NAMES:
            return cls("ISRF", None, _interstellar_photons())
        if not cls.is_named_by(text):
            raise InputError(
                f"a field is a photon energy such as 8eV, a temperature such as 17000K, isrf, or "
                f"a file with a star's spectrum, and not {value!r}"
            )
        digits, unit = _NUMBER_AND_UNIT.findall(text)[0]
        number = float(digits)
        if unit == "k" or (not unit and number >= _KELVIN_RANGE[0]):
            return cls.of_blackbody(number)
        return cls.of_photon(number)

    @staticmethod
    def is_named_by(text: str) -> bool:
        text = text.strip().lower()
        return text in _INTERSTELLAR_NAMES or bool(_NUMBER_AND_UNIT.fullmatch(text))

    @classmethod
    def of_photon(cls, energy_ev: float) -> Field:
        if not 0 < energy_ev <= MAX_ENERGY_EV:
            raise InputError(f"the photon energy must be above 0 and at most {MAX_ENERGY_EV:g} eV")
        return cls(f"{energy_ev:g} eV", energy_ev)

    @classmethod
    def of_blackbody(cls, kelvin: float) -> Field:
        if not _KELVIN_RANGE[0] <= kelvin <= _KELVIN_RANGE[1]:
            raise InputError(
                "a blackbody field must have {:,.0f} to {:,.0f} K".format(*_KELVIN_RANGE)
            )
        return cls(f"{kelvin:g} K", None, _CENTRES**2 * _occupation(kelvin))

    @classmethod
    def of_star(cls, name: str, microns: Array, flux_per_frequency: Array) -> Field:
        """Wavelengths ascend. The flux is summed within each step, so lines may be narrow."""
        wavenumbers = 1e4 / microns[::-1]
        density = flux_per_frequency[::-1].clip(0) / wavenumbers
        grid = np.union1d(wavenumbers, _EDGES)
        values = np.interp(grid, wavenumbers, density, left=0, right=0)
        running = np.append(0, np.cumsum(np.diff(grid) * (values[1:] + values[:-1])))
        star = cls(name, None, np.diff(np.interp(_EDGES, grid, running)))
        absorbed = star._absorbed(np.array([_TYPICAL_CARBONS]), np.array([False]))[0]
        inside = absorbed[(_EDGES[:-1] >= wavenumbers[0]) & (_EDGES[1:] <= wavenumbers[-1])]
        is_cut = np.array([microns[-1] < 1, microns[0] > 0.095])
        if not inside.any() or (inside[[0, -1]][is_cut] > _MOST_AT_ENDS * inside.max()).any():
            raise InputError(
                f"{name} covers {microns[0]:.3g} to {microns[-1]:.3g} µm, and PAHs absorb from "
                "0.091 to about 1 µm: give a wider spectrum, or the star's temperature"
            )
        return star

    def absorbed_by(self, n_heavy: Array, is_ion: Array) -> Photons:
        if self.photon_ev is not None:
            return Photons(self.photon_ev)
        kinds, kind_of = np.unique(2 * n_heavy + is_ion, return_inverse=True)
        absorbed = self._absorbed(kinds // 2, kinds % 2 > 0)
        above = np.pad(absorbed[:, ::-1].cumsum(axis=1)[:, ::-1], ((0, 0), (0, 1)))
        return Photons(_EDGES[-1] / _WAVENUMBERS_PER_EV, (above / above[:, :1])[kind_of])

    def mean_energy_ev(self, n_heavy: Array, is_ion: Array) -> Array:
        """Of the photons that each molecule absorbs."""
        if self.photon_ev is not None:
            return np.full(len(n_heavy), self.photon_ev)
        absorbed = self._absorbed(n_heavy, is_ion)
        return absorbed @ _CENTRES / absorbed.sum(axis=1) / _WAVENUMBERS_PER_EV

    def _absorbed(self, n_heavy: Array, is_ion: Array) -> Array:
        assert self.n_photons is not None
        return cross_section(_CENTRES / 1e4, n_heavy, is_ion) * self.n_photons


DEFAULT_FIELD = Field.of_photon(EMISSION_ENERGY_EV)


def chosen_field(field: Any, energy_ev: Any) -> Field | None:
    """A photon's energy is a field too, so a user gives one of the two."""
    if field is not None and energy_ev is not None:
        raise InputError("give --field or --energy, and not both")
    if energy_ev is not None:
        return Field.of_photon(magnitude(energy_ev, "eV", "energy_ev", spectral=True))
    return None if field is None else Field.of(field)


def _occupation(kelvin: float) -> Array:
    return 1 / np.expm1(KELVIN_PER_WAVENUMBER * _CENTRES / kelvin)


def _interstellar_photons() -> Array:
    microns = 1e4 / _CENTRES
    ultraviolet = np.select(
        [microns < 0.0912, microns < 0.110, microns < 0.134, microns < 0.246],
        [0, 38.57 * microns**3.4172, 2.045e-2, 7.115e-4 * microns**-1.6678],
    )
    stars = sum(dilution * _occupation(kelvin) for kelvin, dilution in _DILUTE_STARS)
    per_micron = ultraviolet + (microns >= 0.246) * _PLANCK_FACTOR * stars / microns**5
    return per_micron * microns**3
