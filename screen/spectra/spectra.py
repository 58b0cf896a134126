"""`Spectra`, the one type in which engines, databases and training hand spectra on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from schemas.derivatives import parse_list
from schemas.errors import InputError
from schemas.grid import CENTRES, EDGES
from screen.spectra import photometry
from screen.spectra.anharmonicity import STRETCH_RANGE, STRETCH_SCALE
from screen.spectra.binning import NO_LINES, LineList, LineTable, join_bands, line_tables
from screen.spectra.cascade import Emitters, Temperature
from screen.spectra.profiles import DEFAULT_FWHM, Profile
from screen.spectra.rendering import Rendering
from screen.support.arrays import Array
from screen.support.extras import require_extra
from screen.support.quantities import magnitude

MOLECULE_FIELDS = (
    "smiles",
    "structure_key",
    "formula",
    "n_carbon",
    "n_hydrogen",
    "n_nitrogen",
    "n_oxygen",
)
# The attributes of `Spectra` that are also columns of a database's table.
ROW_FIELDS = (*MOLECULE_FIELDS, "charge", "absolute", "expected_error")
ROW_ARRAYS = (
    "shares",
    "totals",
    "charge",
    "absolute",
    "expected_error",
    "level",
    "source",
    "molecule_of_row",
)


def _molecule_column(name: str) -> Any:
    """An attribute with one entry a row. It is computed only if it is read."""

    def read(spectra: Spectra) -> Array:
        column = spectra.molecules[name]
        is_text = column.dtype.kind in "SO"
        return (column.astype("T") if is_text else column)[spectra.molecule_of_row]

    return cached_property(read)


@dataclass(frozen=True, repr=False, eq=False)
class Spectra:
    """Absorption spectra on pahscreen's grid. A row is one molecule in one charge.

    `intensity` is rows × bins: in km/mol where `absolute` is true, and elsewhere each band sums
    to 1. It is the product of each band's `shares` (rows × bins) and `totals` (rows × bands).
    `expected_error` is the likely low-band EMD from DFT, in cm⁻¹, or NaN. `lines` holds
    wavenumbers (cm⁻¹) and intensities (km/mol) of every mode. Both are empty for a row from the
    MLP, and `lines` is None if no row has any.

    `source` is each row's "mlp", "physics" or "dft", and `level` its level of theory. `model` is
    the SHA-256 of the model that predicted them.
    """

    shares: Array
    totals: Array
    charge: Array
    absolute: Array
    expected_error: Array
    level: Array
    source: Array
    model: str | None
    # `Molecules`, or anything else that gives the columns MOLECULE_FIELDS by name.
    molecules: Any
    molecule_of_row: Array
    lines: list[LineList] | None = None
    # Rows × warning signs: what an engine estimated `expected_error` from.
    signs: Array | None = None

    smiles = _molecule_column("smiles")
    structure_key = _molecule_column("structure_key")
    formula = _molecule_column("formula")
    n_carbon = _molecule_column("n_carbon")
    n_hydrogen = _molecule_column("n_hydrogen")
    n_nitrogen = _molecule_column("n_nitrogen")
    n_oxygen = _molecule_column("n_oxygen")

    def __len__(self) -> int:
        return len(self.charge)

    def __repr__(self) -> str:
        sources, levels = (", ".join(np.unique(each)) for each in (self.source, self.level))
        return (
            f"<Spectra: {len(self):,} from {sources} at {levels}>" if len(self) else "<Spectra: 0>"
        )

    @cached_property
    def intensity(self) -> Array:
        return join_bands(self.shares, self.totals)

    @property
    def known_totals(self) -> Array:
        """Rows × bands, in km/mol. NaN where a row is not absolute."""
        return np.where(self.absolute[:, None], self.totals, np.nan)

    @property
    def has_lines(self) -> Array:
        if self.lines is None:
            return np.zeros(len(self), bool)
        return np.array([len(wavenumbers) > 0 for wavenumbers, _ in self.lines], bool)

    @property
    def n_heavy(self) -> Array:
        return self.n_carbon + self.n_nitrogen + self.n_oxygen

    @property
    def emitters(self) -> Emitters:
        return Emitters(self.n_heavy, self.n_hydrogen, self.charge != 0)

    def line_tables(self) -> list[LineTable]:
        """The line lists, in one table for each number of modes."""
        lines = self.lines or []
        n_lines = np.array([len(wavenumbers) for wavenumbers, _ in lines], np.int64)
        flat = map(np.concatenate, zip(NO_LINES, *lines, strict=True))
        return list(line_tables(np.arange(len(lines)), n_lines, *flat))

    @property
    def edges(self) -> Array:
        """Bin edges, in cm⁻¹."""
        return EDGES.copy()

    @property
    def wavenumber(self) -> Array:
        """Bin centres, in cm⁻¹."""
        return CENTRES.copy()

    def take(self, rows: Sequence[int] | Array) -> Spectra:
        """Return the rows with these indices, or those of a boolean mask."""
        indices = np.arange(len(self))[rows]
        return replace(
            self,
            **{name: getattr(self, name)[indices] for name in ROW_ARRAYS},
            lines=self.lines and [self.lines[index] for index in indices],
            signs=None if self.signs is None else self.signs[indices],
        )

    def emission(
        self,
        energy_ev: float | None = None,
        temperature: Temperature = "cascade",
        field: Any = None,
    ) -> Array:
        """Return rows × bins: the energy (eV) emitted after a photon of `energy_ev`, or 6 eV.

        With a `field`, such as "17000 K", "isrf" or `screen.read_field(path)`, it is the mean over
        the absorbed photons. `temperature` is "cascade" for the whole cooling, "peak", or kelvin.
        """
        self._require_absolute()
        rendering = Rendering.of(field, energy_ev, emission=True, temperature=temperature)
        return rendering.in_bins(self.shares, self.totals, self.emitters)

    def curves(
        self,
        wavenumbers: Array,
        *,
        emission: bool = False,
        energy_ev: float | None = None,
        field: Any = None,
        temperature: Temperature | None = None,
        profile: Profile = "lorentzian",
        fwhm: float = DEFAULT_FWHM,
        shift: float = 0.0,
    ) -> Array:
        """Return rows × wavenumbers, in km/mol per cm⁻¹, or with `emission` in eV per cm⁻¹.

        Each line gets a `profile` of width `fwhm`, moved by `shift`, both in cm⁻¹. `energy_ev`,
        `field` and `temperature` are as for `emission`.
        """
        grid = magnitude(wavenumbers, "1/cm", "wavenumbers", spectral=True)
        rendering = Rendering.of(
            emission=emission,
            energy_ev=energy_ev,
            field=field,
            temperature=temperature,
            profile=profile,
            fwhm=fwhm,
            shift=shift,
        )
        return self.rendered(rendering, np.asarray(grid, float))

    def photometry(
        self,
        filters: str | Sequence[str] | None = None,
        redshift: float = 0.0,
        field: Any = None,
        stretch_scale: float = STRETCH_SCALE,
    ) -> dict[str, Array]:
        """Return each row's mean emission through JWST's filters, such as "F335M" and "F770W".

        It is in eV per observed cm⁻¹ for one absorbed photon, so in proportion to a flux in Jy.
        Without `filters`, all are given that see the bands at this redshift. `field` is as for
        `emission`. The 3.3 µm band is multiplied by `stretch_scale`, as in a fit.
        """
        if not 0 < stretch_scale < np.inf:
            raise InputError("the stretch scale must be a positive number")
        names = None if filters is None else parse_list(filters)
        weights = photometry.filter_weights(names, redshift)
        is_stretch = np.digitize(photometry.GRID, STRETCH_RANGE) == 1
        factors = np.where(is_stretch, stretch_scale, 1) * (1 + redshift)
        onto = np.column_stack(list(weights.values())) * factors[:, None]
        rendering = Rendering.of(field, emission=True, profile="gaussian")
        means = self.rendered(rendering, photometry.GRID, onto)
        return dict(zip(weights, means.T, strict=True))

    def rendered(self, rendering: Rendering, grid: Array, onto: Array | None = None) -> Array:
        """As `curves`, with line lists where there are any; times `onto`, if that is given."""
        if rendering.emission:
            self._require_absolute()
        emitters = self.emitters
        in_bins = rendering.in_bins(self.shares, self.totals, emitters)
        curves = rendering.spread(in_bins, grid, onto=onto)
        for table in self.line_tables():
            curves[table.rows] = rendering.of_lines(table, emitters, grid, onto)
        return curves

    def _require_absolute(self) -> None:
        if not self.absolute.all():
            raise InputError(
                'emission needs absolute intensities, which some rows lack: add --where "absolute"'
            )

    def to_specutils(self) -> Any:
        """A `specutils.Spectrum` with one row a molecule."""
        require_extra("interop", "specutils")
        from astropy import units
        from specutils import Spectrum

        unit = units.km / units.mol if self.absolute.all() else units.dimensionless_unscaled
        meta = {name: getattr(self, name) for name in ROW_FIELDS}
        return Spectrum(
            self.intensity * unit, self.wavenumber / units.cm, meta=meta, spectral_axis_index=1
        )

    def to_xarray(self) -> Any:
        """An `xarray.DataArray` over row and wavenumber."""
        require_extra("interop", "xarray")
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
