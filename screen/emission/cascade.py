"""The thermal cascade of NASA's AmesPAHdbPythonSuite, for line lists and binned spectra.

A molecule absorbs one photon and cools by infrared emission alone. At each temperature, the
energy that it loses is shared among its lines in proportion to A ν³ / (exp(hcν/kT) − 1).
"""

from typing import Literal

import numba
import numpy as np

from schemas.bands import EMISSION_ENERGY_EV
from schemas.errors import InputError
from schemas.grid import CENTRES
from screen.emission.thermal import KELVIN_PER_WAVENUMBER, Modes
from screen.kernels import Array

# "cascade", "peak" for emission at the peak temperature alone, or a fixed temperature in K.
Temperature = Literal["cascade", "peak"] | float
# Past this, a line's share is lost in rounding, and would only cost slow subnormal arithmetic.
_MAX_EXPONENT = 60.0
# Quadrature points for bins (float32), which give the main bands to 0.1%, and for line lists.
_STEPS = {np.float32: 16, np.float64: 96}


def emit_lines(
    wavenumbers: Array,
    intensities: Array,
    energy_ev: float = EMISSION_ENERGY_EV,
    temperature: Temperature = "cascade",
) -> Array:
    """The energy (eV) that each line emits. The list must hold every mode, dark ones too."""
    modes = Modes.of_lines(wavenumbers)
    absorption = np.array([intensities], np.float64)
    only = np.zeros(1, np.int64)
    return _emit(absorption, modes.wavenumbers, modes, only, energy_ev, temperature)[0]


def emit_bins(
    intensity: Array,
    n_carbon: Array,
    n_hydrogen: Array,
    energy_ev: float = EMISSION_ENERGY_EV,
    temperature: Temperature = "cascade",
) -> Array:
    """The energy (eV) that each bin emits, for spectra in km/mol on pahscreen's grid."""
    formulas, formula_of_row = np.unique(
        np.asarray(n_carbon, np.int64) << 16 | n_hydrogen, return_inverse=True
    )
    modes = Modes.of_formulas(formulas >> 16, formulas & 0xFFFF)
    absorption = np.ascontiguousarray(intensity, np.float32)
    return _emit(absorption, CENTRES, modes, formula_of_row, energy_ev, temperature)


def _emit(
    absorption: Array,
    wavenumbers: Array,
    modes: Modes,
    molecule_of_row: Array,
    energy_ev: float,
    temperature: Temperature,
) -> Array:
    if temperature == "cascade":
        kelvin, energies = modes.cooling_steps(energy_ev, _STEPS[absorption.dtype.type])
    else:
        kelvin = modes.peak_temperature(energy_ev)[:, None]
        if temperature != "peak":
            if isinstance(temperature, str) or not 0 < temperature < np.inf:
                raise InputError('temperature must be "cascade", "peak" or a number of kelvin')
            kelvin = np.full_like(kelvin, temperature)
        energies = np.full_like(kelvin, energy_ev)
    emitted = np.empty_like(absorption)
    rates = np.empty((kelvin.shape[1], len(wavenumbers)), absorption.dtype)
    order = np.argsort(molecule_of_row, kind="stable")
    _share_energy(absorption, wavenumbers, kelvin, energies, molecule_of_row, order, rates, emitted)
    return emitted


# Reordering the sums is what lets them use vector instructions.
@numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
def _share_energy(
    absorption: Array,
    wavenumbers: Array,
    kelvin: Array,
    energies: Array,
    molecule_of_row: Array,
    order: Array,
    rates: Array,
    emitted: Array,
) -> None:
    """Rows come sorted by molecule, so that each molecule's thermal terms are computed once."""
    n_steps, n_lines = rates.shape
    real = rates.dtype.type
    molecule = -1
    for row in order:
        if molecule_of_row[row] != molecule:
            molecule = molecule_of_row[row]
            for step in range(n_steps):
                for line in range(n_lines):
                    x = KELVIN_PER_WAVENUMBER * wavenumbers[line] / kelvin[molecule, step]
                    occupation = 1 / (np.exp(x) - 1) if x < _MAX_EXPONENT else 0.0
                    rates[step, line] = wavenumbers[line] ** 3 * occupation
        for line in range(n_lines):
            emitted[row, line] = 0
        for step in range(n_steps):
            power = real(0)
            for line in range(n_lines):
                power += absorption[row, line] * rates[step, line]
            duration = real(energies[molecule, step] / power if power > 1e-25 else 0.0)
            for line in range(n_lines):
                emitted[row, line] += duration * rates[step, line]
        for line in range(n_lines):
            emitted[row, line] *= absorption[row, line]
