"""Binned spectra, as engines give them and as users get them."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from schemas.bands import EMISSION_ENERGY_EV
from schemas.grid import BAND_OF_BIN, BANDS, EDGES
from screen.quantities import magnitude

if TYPE_CHECKING:
    from screen.emission.cascade import Temperature

# Not screen.kernels' alias: reading a database must not import numba.
Array = NDArray[Any]
LineList = tuple[Array, Array]
# The fields of `Spectra` that are also columns of a database's table.
ROW_FIELDS = (
    *("smiles", "structure_key", "formula", "charge"),
    *("n_carbon", "n_hydrogen", "n_nitrogen", "n_oxygen", "absolute", "expected_error"),
)


@dataclass(frozen=True)
class Prediction:
    """One row a spectrum. Each band's `shares` sum to 1, and `totals` scale them.

    `signs` are what `expected_error` was estimated from.
    """

    shares: Array
    totals: Array
    absolute: Array
    expected_error: Array
    lines: list[LineList] | None = None
    signs: Array | None = None

    @property
    def intensity(self) -> Array:
        return join_bands(self.shares, self.totals)


@dataclass(frozen=True)
class Spectra:
    """Absorption spectra, one row a molecule.

    `intensity` is in km/mol in each bin where `absolute` is true. Elsewhere each band sums to 1.
    `expected_error` is the likely low-band EMD from DFT, in cm⁻¹, or NaN. `lines` holds
    wavenumbers (cm⁻¹) and intensities (km/mol) of every mode, where the source has them.
    """

    intensity: Array
    smiles: Array
    structure_key: Array
    formula: Array
    charge: Array
    n_carbon: Array
    n_hydrogen: Array
    n_nitrogen: Array
    n_oxygen: Array
    absolute: Array
    expected_error: Array
    lines: list[LineList] | None = None
    edges: Array = field(default_factory=EDGES.copy)

    def __len__(self) -> int:
        return len(self.intensity)

    @property
    def n_heavy(self) -> Array:
        return self.n_carbon + self.n_nitrogen + self.n_oxygen

    @property
    def wavenumber(self) -> Array:
        """Bin centres, in cm⁻¹."""
        return (self.edges[:-1] + self.edges[1:]) / 2

    def emission(
        self, energy_ev: float = EMISSION_ENERGY_EV, temperature: "Temperature" = "cascade"
    ) -> Array:
        """The energy (eV) that each bin emits after one photon. Each row sums to `energy_ev`."""
        from screen.emission.curves import Rendering, require_absolute

        require_absolute(self)
        rendering = Rendering.of(emission=True, energy_ev=energy_ev, temperature=temperature)
        return rendering.in_bins(self.intensity, self.n_heavy, self.n_hydrogen)

    def curves(self, wavenumbers: Array, **rendering: Any) -> Array:
        """Each spectrum per cm⁻¹ at these wavenumbers. The options are those of `Rendering`."""
        from screen.emission.curves import Rendering

        grid = magnitude(wavenumbers, "1/cm", "wavenumbers", spectral=True)
        return Rendering.of(**rendering).curves(self, np.asarray(grid, float))

    def to_specutils(self) -> Any:
        """A `specutils.Spectrum` with one row a molecule."""
        from astropy import units
        from specutils import Spectrum

        unit = units.km / units.mol if self.absolute.all() else units.dimensionless_unscaled
        meta = {name: getattr(self, name) for name in ROW_FIELDS}
        return Spectrum(
            self.intensity * unit, self.wavenumber / units.cm, meta=meta, spectral_axis_index=1
        )

    def to_xarray(self) -> Any:
        """An `xarray.DataArray` over row and wavenumber."""
        import xarray

        values = {name: getattr(self, name) for name in ROW_FIELDS}
        by_row = {
            name: ("row", own.tolist() if own.dtype.kind == "T" else own)
            for name, own in values.items()
        }
        coordinates = by_row | {"wavenumber": ("wavenumber", self.wavenumber, {"units": "cm-1"})}
        attributes = {"units": "km/mol"} if self.absolute.all() else {}
        return xarray.DataArray(
            self.intensity, coordinates, ("row", "wavenumber"), "intensity", attributes
        )


def join_bands(shares: Array, totals: Array) -> Array:
    """Scale each band's shares by its total."""
    intensity = np.repeat(totals.astype(np.float32), np.bincount(BAND_OF_BIN), axis=1)
    intensity *= shares
    return intensity


def split_bands(intensity: Array) -> tuple[Array, Array]:
    """Shares and totals of each band. An empty band has no shares."""
    totals = np.stack([intensity[:, band].sum(axis=1) for band in BANDS], axis=1)
    inverse = np.divide(1, totals, out=np.zeros_like(totals), where=totals > 0)
    return join_bands(intensity, inverse), totals.astype(np.float32)


def bin_lines(wavenumbers: Array, intensities: Array, edges: Array = EDGES) -> Array:
    """Add each line to the bin that holds it."""
    return np.histogram(wavenumbers, edges, weights=intensities)[0]


def overlap_matrix(edges: Array, new_edges: Array) -> Array:
    """The share of each bin that lies in each new one: linear interpolation of the cumulative."""
    covered = (new_edges[None, :] - edges[:-1, None]) / np.diff(edges)[:, None]
    return np.diff(covered.clip(0, 1), axis=1)
