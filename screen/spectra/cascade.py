"""The thermal cascade of NASA's AmesPAHdbPythonSuite, for line lists and binned spectra.

A molecule absorbs one photon and cools by infrared emission alone. At each temperature, the
energy that it loses is shared among its lines in proportion to A ν³ / (exp(hcν/kT) − 1).
"""

from typing import Literal

import numpy as np

from schemas.bands import EMISSION_ENERGY_EV
from schemas.errors import InputError
from schemas.grid import CENTRES
from screen.spectra.thermal import KELVIN_PER_WAVENUMBER, Modes
from screen.support.arrays import Array

# "cascade", "peak" for emission at the peak temperature alone, or a fixed temperature in K.
Temperature = Literal["cascade", "peak"] | float
# Past this, a line's share is lost in rounding, and would only cost slow subnormal arithmetic.
_MAX_EXPONENT = 60.0
# Quadrature points for bins (float32), which give the main bands to 0.1%, and for line lists.
_STEPS = {np.float32: 16, np.float64: 96}
_ROWS_IN_CACHE = 256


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
    n_heavy: Array,
    n_hydrogen: Array,
    energy_ev: float = EMISSION_ENERGY_EV,
    temperature: Temperature = "cascade",
) -> Array:
    """The energy (eV) that each bin emits, for spectra in km/mol on pahscreen's grid.

    `n_heavy` counts nitrogen and oxygen with carbon, since they hold as much heat.
    """
    formulas, formula_of_row = np.unique(
        np.asarray(n_heavy, np.int64) << 16 | n_hydrogen, return_inverse=True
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
    real = absorption.dtype
    emitted = np.empty_like(absorption)
    scaled = (KELVIN_PER_WAVENUMBER * wavenumbers).astype(real)
    cubes = wavenumbers.astype(real) ** 3
    # Each molecule's thermal terms are computed once, for all its rows.
    order = np.argsort(molecule_of_row, kind="stable")
    own_rows = np.split(order, np.bincount(molecule_of_row).cumsum())
    for rows, steps, lost in zip(
        own_rows, kelvin.astype(real), energies.astype(real), strict=False
    ):
        exponents = scaled / steps[:, None]
        rates = cubes * (exponents < _MAX_EXPONENT) / np.expm1(exponents.clip(max=_MAX_EXPONENT))
        for first in range(0, len(rows), _ROWS_IN_CACHE):
            part = rows[first : first + _ROWS_IN_CACHE]
            lines = absorption[part]
            power = lines @ rates.T
            lines *= (lost / np.where(power > 1e-25, power, np.inf)) @ rates
            emitted[part] = lines
    return emitted
