"""Heat capacity and peak temperature of a set of harmonic modes."""

from functools import cache
from typing import NamedTuple

import numpy as np

from screen.spectra.fields import KELVIN_PER_WAVENUMBER, Photons
from screen.support.arrays import Array

BACKGROUND_KELVIN = 2.73
# AmesPAHdbPythonSuite's Boltzmann constant, so that its temperatures come out the same.
ERG_PER_KELVIN = 1.3806505e-16
ERG_PER_EV = 1.602176634e-12
# Past this, a mode's share is lost in rounding, and would only cost slow subnormal arithmetic.
MAX_EXPONENT = 60.0
_gauss_legendre = cache(np.polynomial.legendre.leggauss)

# The form of Draine and Li (2001, ApJ 551, 778): the carbon skeleton is two 2-D Debye solids,
# with one out-of-plane and two in-plane modes an atom, and each hydrogen adds three modes. The
# wavenumbers are fitted to the thermal energy of our line lists, from 400 to 2500 K.
_DEBYE_WAVENUMBERS = np.array([600.0, 1660.0])
_HYDROGEN_WAVENUMBERS = np.array([515.0, 1400.0, 3060.0])
_DEBYE_NODES, _DEBYE_WEIGHTS = _gauss_legendre(6)


class Modes(NamedTuple):
    """Molecule `i` has `multiplicities[i, j]` modes at `wavenumbers[i, j]`, in cm⁻¹.

    Either may have one row, which then holds for every molecule.
    """

    wavenumbers: Array
    multiplicities: Array

    @classmethod
    def of_lines(cls, wavenumbers: Array) -> Modes:
        """From all modes, the dark ones included, of one molecule or of each row."""
        table = np.atleast_2d(wavenumbers)
        return cls(table, np.ones((1, table.shape[1]), table.dtype))

    @classmethod
    def of_formulas(cls, n_heavy: Array, n_hydrogen: Array) -> Modes:
        """Typical modes for molecules whose own are not known."""
        fractions = (_DEBYE_NODES + 1) / 2
        per_atom = np.outer([1, 2], _DEBYE_WEIGHTS * fractions).ravel()
        return cls(
            np.append(np.outer(_DEBYE_WAVENUMBERS, fractions), _HYDROGEN_WAVENUMBERS)[None],
            np.hstack([np.outer(n_heavy - 2, per_atom), np.outer(n_hydrogen, np.ones(3))]),
        )

    def energy_and_capacity(self, kelvin: Array) -> tuple[Array, Array]:
        """Thermal energy (eV) and heat capacity (eV/K), at molecules × temperatures."""
        real = self.wavenumbers.dtype
        x = self.wavenumbers[:, None] * (KELVIN_PER_WAVENUMBER / kelvin[:, :, None]).astype(real)
        occupied = x / (np.exp(x.clip(max=MAX_EXPONENT)) - 1)
        weights = self.multiplicities[:, :, None] * (ERG_PER_KELVIN / ERG_PER_EV)
        capacities = occupied * (x + occupied)
        return (occupied @ weights)[..., 0] * kelvin, (capacities @ weights)[..., 0]

    def peak_temperature(self, energy_ev: float) -> Array:
        """Each molecule's temperature, in K, just after it absorbs a photon."""
        kelvin = np.full((max(map(len, self)), 1), BACKGROUND_KELVIN)
        wanted = energy_ev + self.energy_and_capacity(kelvin)[0]
        # Energy is convex in temperature, so Newton's method cannot overshoot downwards.
        kelvin = kelvin + 1000
        while True:
            energy, capacity = self.energy_and_capacity(kelvin)
            change = (energy - wanted) / capacity
            kelvin = kelvin - change
            # What is left after a step is about the square of that step.
            if not (np.abs(change) > 3e-4 * kelvin).any():
                return kelvin[:, 0]

    def cooling_steps(self, photons: Photons, n_steps: int) -> tuple[Array, Array]:
        """Temperatures on the way down, and the energy (eV) lost at each for one absorbed photon.

        A temperature counts by the share of the photons that heat the molecule past it. That
        is the mean of the cascades of all those photons.
        """
        nodes, weights = _gauss_legendre(n_steps)
        half_range = (self.peak_temperature(photons.top_ev)[:, None] - BACKGROUND_KELVIN) / 2
        kelvin = BACKGROUND_KELVIN + half_range * (nodes + 1)
        energy, capacity = self.energy_and_capacity(kelvin)
        return kelvin, half_range * weights * capacity * photons.share_heating_to(energy)
