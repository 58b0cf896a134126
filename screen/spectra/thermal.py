"""Heat capacity and peak temperature of a set of harmonic modes."""

from functools import cache
from typing import NamedTuple

import numpy as np

from schemas.errors import InputError
from screen.support.arrays import Array

KELVIN_PER_WAVENUMBER = 1.4387751
BACKGROUND_KELVIN = 2.73
# AmesPAHdbPythonSuite's Boltzmann constant, so that its temperatures come out the same.
ERG_PER_KELVIN = 1.3806505e-16
ERG_PER_EV = 1.602176634e-12
MAX_ENERGY_EV = 100.0
_gauss_legendre = cache(np.polynomial.legendre.leggauss)

# The form of Draine and Li (2001, ApJ 551, 778): the carbon skeleton is two 2-D Debye solids,
# with one out-of-plane and two in-plane modes an atom, and each hydrogen adds three modes. The
# wavenumbers are fitted to the thermal energy of our line lists, from 400 to 2500 K.
_DEBYE_WAVENUMBERS = np.array([600.0, 1660.0])
_HYDROGEN_WAVENUMBERS = np.array([515.0, 1400.0, 3060.0])
_DEBYE_NODES, _DEBYE_WEIGHTS = _gauss_legendre(6)


class Modes(NamedTuple):
    """Molecule `i` has `multiplicities[i, j]` modes at `wavenumbers[j]`, in cm⁻¹."""

    wavenumbers: Array
    multiplicities: Array

    @classmethod
    def of_lines(cls, wavenumbers: Array) -> "Modes":
        """One molecule, from all its modes, the dark ones included."""
        return cls(np.asarray(wavenumbers, np.float64), np.ones((1, len(wavenumbers))))

    @classmethod
    def of_formulas(cls, n_heavy: Array, n_hydrogen: Array) -> "Modes":
        """Typical modes for molecules whose own are not known."""
        fractions = (_DEBYE_NODES + 1) / 2
        per_atom = np.outer([1, 2], _DEBYE_WEIGHTS * fractions).ravel()
        return cls(
            np.append(np.outer(_DEBYE_WAVENUMBERS, fractions), _HYDROGEN_WAVENUMBERS),
            np.hstack([np.outer(n_heavy - 2, per_atom), np.outer(n_hydrogen, np.ones(3))]),
        )

    def energy_and_capacity(self, kelvin: Array) -> tuple[Array, Array]:
        """Thermal energy (eV) and heat capacity (eV/K), at molecules × temperatures."""
        x = KELVIN_PER_WAVENUMBER * self.wavenumbers / kelvin[:, :, None]
        boltzmann = np.exp(-x)
        reduced = x / (1 - boltzmann)
        weights = self.multiplicities[:, None, :] * (ERG_PER_KELVIN / ERG_PER_EV)
        energies = weights * boltzmann * reduced
        return energies.sum(axis=2) * kelvin, (energies * reduced).sum(axis=2)

    def peak_temperature(self, energy_ev: float) -> Array:
        """Each molecule's temperature, in K, just after it absorbs a photon."""
        if not 0 < energy_ev <= MAX_ENERGY_EV:
            raise InputError(f"the photon energy must be above 0 and at most {MAX_ENERGY_EV:g} eV")
        kelvin = np.full((len(self.multiplicities), 1), BACKGROUND_KELVIN)
        wanted = energy_ev + self.energy_and_capacity(kelvin)[0]
        # Energy is convex in temperature, so Newton's method cannot overshoot downwards.
        kelvin = kelvin + 1000
        while True:
            energy, capacity = self.energy_and_capacity(kelvin)
            change = (energy - wanted) / capacity
            kelvin = kelvin - change
            if not (np.abs(change) > 1e-6 * kelvin).any():
                return kelvin[:, 0]

    def cooling_steps(self, energy_ev: float, n_steps: int) -> tuple[Array, Array]:
        """Temperatures on the way down from the peak, and the energy (eV) lost at each."""
        nodes, weights = _gauss_legendre(n_steps)
        half_range = (self.peak_temperature(energy_ev)[:, None] - BACKGROUND_KELVIN) / 2
        kelvin = BACKGROUND_KELVIN + half_range * (nodes + 1)
        return kelvin, half_range * weights * self.energy_and_capacity(kelvin)[1]
