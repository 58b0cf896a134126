"""The thermal cascade of NASA's AmesPAHdbPythonSuite, for line lists and binned spectra.

A molecule absorbs one photon at a time, and cools by infrared emission alone. At each temperature,
its lines share the energy that it loses in proportion to A ν³ / (exp(hcν/kT) − 1).
"""

from typing import Any, Literal, NamedTuple

import numpy as np

from schemas.errors import InputError
from schemas.grid import BAND_OF_BIN, BANDS, CENTRES
from screen.spectra.fields import DEFAULT_FIELD, KELVIN_PER_WAVENUMBER, Field, Photons
from screen.spectra.thermal import MAX_EXPONENT, Modes
from screen.support.arrays import Array

# "cascade", "peak" for emission at the peak temperature alone, or a fixed temperature in K.
Temperature = Literal["cascade", "peak"] | float
# Quadrature points. In float32 they give the main bands to 0.1%.
_STEPS = {np.float32: 16, np.float64: 96}
_ROWS_IN_CACHE = 2048
_LINES_IN_CACHE = 8192


class Emitters(NamedTuple):
    """What the cascade must know of each row. `n_heavy` counts nitrogen and oxygen with carbon."""

    n_heavy: Array
    n_hydrogen: Array
    is_ion: Array

    @classmethod
    def of(cls, rows: Any) -> Emitters:
        """From a table with EMITTER_COLUMNS."""
        return cls(*(rows[name].to_numpy() for name in cls._fields))

    def take(self, rows: Array) -> Emitters:
        return Emitters(*(column[rows] for column in self))

    def photons(self, field: Field) -> Photons:
        return field.absorbed_by(self.n_heavy, self.is_ion)


def emit_lines(
    wavenumbers: Array, intensities: Array, photons: Photons, temperature: Temperature = "cascade"
) -> Array:
    """The energy (eV) that each of rows × lines emits. A row has every mode, dark ones too."""
    emitted = np.empty_like(intensities)
    n_rows = max(1, _LINES_IN_CACHE // wavenumbers.shape[1])
    for first in range(0, len(emitted), n_rows):
        rows = slice(first, first + n_rows)
        modes = Modes.of_lines(wavenumbers[rows])
        kelvin, lost = _steps(modes, photons.take(rows), temperature, intensities.dtype)
        rates = _rates(wavenumbers[rows, None], kelvin)
        power = intensities[rows, None] @ rates.swapaxes(1, 2)
        emitted[rows] = intensities[rows] * (_per_power(lost[:, None], power) @ rates)[:, 0]
    return emitted


def emit_bins(
    shares: Array,
    totals: Array,
    emitters: Emitters,
    field: Field = DEFAULT_FIELD,
    temperature: Temperature = "cascade",
    onto: Array | None = None,
) -> Array:
    """The energy (eV) that each bin emits, where `shares` times `totals` is in km/mol.

    With `onto`, which is bins × anything, the result is multiplied by that, in less time.
    """
    only = slice(None)
    if onto is not None:
        used = np.flatnonzero(onto.any(axis=1))
        only = slice(used.min(initial=len(onto)), used.max(initial=0) + 1)
    # One photon heats an ion as it does a neutral.
    is_ion = emitters.is_ion & (field.photon_ev is None)
    codes = (emitters.n_heavy.astype(np.int64) << 16 | emitters.n_hydrogen) << 1 | is_ion
    _, examples, kind_of_row = np.unique(codes, return_index=True, return_inverse=True)
    kinds = emitters.take(examples)
    modes = Modes.of_formulas(kinds.n_heavy, kinds.n_hydrogen)
    steps = _steps(modes, kinds.photons(field), temperature, np.dtype(np.float32))
    emitted = np.empty((len(shares), len(CENTRES) if onto is None else onto.shape[1]), np.float32)
    # Each kind's thermal terms are computed once, for all its rows.
    own_rows = np.split(np.argsort(kind_of_row, kind="stable"), np.bincount(kind_of_row).cumsum())
    for rows, kelvin, lost in zip(own_rows, *steps, strict=False):
        rates = _rates(CENTRES, kelvin)
        wanted_rates = [rates[:, only][:, BAND_OF_BIN[only] == each] for each in range(len(BANDS))]
        for first in range(0, len(rows), _ROWS_IN_CACHE):
            part = rows[first : first + _ROWS_IN_CACHE]
            own = shares[part].astype(np.float32, copy=False)
            # Scaling a band's few sums costs far less than scaling its many bins.
            scales = totals[part].T.astype(np.float32)[:, :, None]
            power = (np.stack([own[:, band] @ rates[:, band].T for band in BANDS]) * scales).sum(0)
            per_rate = _per_power(lost, power) * scales
            in_bins = np.hstack(list(map(np.matmul, per_rate, wanted_rates, strict=True)))
            in_bins *= own[:, only]
            emitted[part] = in_bins if onto is None else in_bins @ onto[only]
    return emitted


def _steps(
    modes: Modes, photons: Photons, temperature: Temperature, real: np.dtype
) -> tuple[Array, Array]:
    """Molecules × steps: each temperature, and the energy that is emitted at it."""
    if temperature == "cascade":
        n_steps = _STEPS[real.type] * (1 if photons.share_above is None else 2)
        kelvin, lost = modes.cooling_steps(photons, n_steps)
        return kelvin.astype(real), lost.astype(real)
    if photons.share_above is not None:
        raise InputError("one temperature goes with one photon energy: a field needs the cascade")
    kelvin = modes.peak_temperature(photons.top_ev)[:, None].astype(real)
    if temperature != "peak":
        if isinstance(temperature, str) or not 0 < temperature < np.inf:
            raise InputError('temperature must be "cascade", "peak" or a number of kelvin')
        kelvin = np.full_like(kelvin, temperature)
    return kelvin, np.full_like(kelvin, photons.top_ev)


def _rates(wavenumbers: Array, kelvin: Array) -> Array:
    """Steps × lines: how fast a line of 1 km/mol radiates, on some scale."""
    wavenumbers = wavenumbers.astype(kelvin.dtype)
    exponents = wavenumbers * (KELVIN_PER_WAVENUMBER / kelvin[..., None])
    occupation = (exponents < MAX_EXPONENT) / (np.exp(exponents.clip(max=MAX_EXPONENT)) - 1)
    return wavenumbers**3 * occupation


def _per_power(lost: Array, power: Array) -> Array:
    return lost / np.where(power > 1e-25, power, np.inf)
