"""Training tables, and their spectra on pahscreen's grid."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from schemas.engines import DFT
from schemas.errors import InputError
from schemas.grid import BAND_NAMES, BANDS, EDGES, N_BINS, N_LOW_BINS, TYPICAL_INTENSITY
from schemas.limits import CHARGES
from schemas.model_card import UNKNOWN_LEVEL
from schemas.references import BINNED_COLUMNS, N_FOLDS, REFERENCE_COLUMNS
from screen.spectra.binning import bin_lines, split_bands
from screen.spectra.spectra import Spectra
from screen.structures.checks import require_smiles
from screen.structures.molecules import Molecules
from screen.structures.skeletons import Skeletons
from screen.support.arrays import Array


def read_table(path: Path) -> pl.DataFrame:
    """One Parquet table of binned spectra or of `dft` results, with every reference column."""
    try:
        frame = pl.read_parquet(path, glob=False).rename(str.lower)
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"{path} is not a Parquet table; run `import` on it first ({error})"
        ) from None
    is_dft = "dipole_derivatives" in frame.columns and "status" in frame.columns
    needed = ["smiles", "charge", *([] if is_dft else [*BINNED_COLUMNS, "absolute"])]
    if missing := [name for name in needed if name not in frame.columns]:
        raise InputError(f"{path} is not a table of spectra: it lacks {', '.join(missing)}")
    defaults = {
        "source": pl.lit(path.stem),
        "source_id": pl.int_range(pl.len()),
        "kind": pl.lit("dft"),
        "absolute": pl.lit(True),
    }
    columns = {
        name: (pl.col(name) if name in frame.columns else defaults.get(name, pl.lit(None))).cast(
            dtype
        )
        for name, dtype in REFERENCE_COLUMNS.items()
    }
    failure = pl.col("reason") if is_dft else pl.lit(None, pl.String)
    try:
        frame = frame.with_columns(**columns, problem=failure)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{path} has a column of the wrong type: {error}") from None
    return frame.select(*REFERENCE_COLUMNS, "problem").with_columns(
        pl.col("level").str.to_lowercase()
    )


def with_identity(frame: pl.DataFrame, molecules: Molecules) -> pl.DataFrame:
    """Set the columns that follow from the skeleton. All rows of one skeleton share a fold."""
    key = pl.col("structure_key")
    by_key = key.str.head(8).str.to_integer(base=16) % N_FOLDS
    return frame.with_columns(
        *(pl.Series(name, molecules[name]).cast(pl.String) for name in ("structure_key", "smiles")),
        *(pl.Series(name, molecules[name]) for name in ("n_carbon", "n_hydrogen")),
    ).with_columns(
        fold=pl.col("fold").drop_nulls().first().over(key).fill_null(by_key).cast(pl.Int32)
    )


def with_binned_lines(frame: pl.DataFrame, edges: Array = EDGES) -> pl.DataFrame:
    """Bin every line list. The bands meet at the edge nearest to that of pahscreen's grid."""
    split = int(np.abs(edges - EDGES[N_LOW_BINS]).argmin())
    has_lines = frame["wavenumbers"].is_not_null()
    if not has_lines.any():
        return frame
    binned = np.zeros((len(frame), len(edges) - 1), np.float32)
    for row in has_lines.arg_true():
        binned[row] = bin_lines(*lines_of(frame, row), edges)
    parts = (edges[None, : split + 1], binned[:, :split], edges[None, split:], binned[:, split:])
    return frame.with_columns(
        pl.when(has_lines)
        .then(
            pl.Series(np.broadcast_to(part, (len(frame), part.shape[1]))).cast(
                REFERENCE_COLUMNS[name]
            )
        )
        .otherwise(name)
        .alias(name)
        for name, part in zip(BINNED_COLUMNS, parts, strict=True)
    )


def lines_of(frame: pl.DataFrame, row: int) -> tuple[Array, Array]:
    return frame["wavenumbers"][row].to_numpy(), frame["intensities"][row].to_numpy()


def spectrum_problem() -> pl.Expr:
    """Why a row's numbers cannot be a spectrum, or null."""
    problem: Any = pl.when(pl.col("charge").is_null() | pl.col("absolute").is_null())
    problem = problem.then(pl.lit("charge or absolute is missing"))
    for band in BAND_NAMES:
        values = pl.col(band)
        edges = pl.col(f"{band}_edges")
        usable = values.list.eval(pl.element().is_finite() & (pl.element() >= 0)).list.sum()
        finite = edges.list.eval(pl.element().is_finite()).list.sum().fill_null(0)
        problem = (
            problem.when(
                (finite != values.list.len() + 1) | (edges.list.last() <= edges.list.first())
            )
            .then(pl.lit(f"{band}_edges must rise, and be one longer than {band}"))
            .when(usable != values.list.len())
            .then(pl.lit("an intensity is negative or not a number"))
        )
    return problem.when(pl.col("low").list.sum() == 0).then(pl.lit("no intensity in the low band"))


class References:
    """A training table, whose rows keep their own bins, with one molecule for each row."""

    def __init__(self, frame: pl.DataFrame, molecules: Molecules) -> None:
        self.frame = frame
        self.molecules = molecules

    @classmethod
    def read(cls, paths: Iterable[Path]) -> References:
        """Take tables as they are, apart from failed calculations. `import` does the cleaning."""
        frame = pl.concat(read_table(path) for path in paths).filter(pl.col("problem").is_null())
        if frame["low"].filter(frame["wavenumbers"].is_not_null()).has_nulls():
            frame = with_binned_lines(frame)
        problems = frame.select(spectrum_problem()).to_series().drop_nulls()
        if not frame["charge"].is_in(CHARGES).all() or len(problems):
            cause = problems[0] if len(problems) else "a charge is outside -1 to 2"
            raise InputError(f"{cause}; `import` drops such rows")
        molecules = require_smiles(
            frame["smiles"].fill_null("").to_list(), only_pahs=False
        ).molecules
        return cls(with_identity(frame.drop("problem"), molecules), molecules)

    @classmethod
    def join(cls, parts: Sequence[References]) -> References:
        skeletons = Skeletons.join([part.molecules.skeletons for part in parts])
        return cls(pl.concat((part.frame for part in parts), how="diagonal"), Molecules(skeletons))

    def __len__(self) -> int:
        return len(self.frame)

    def where(self, condition: pl.Expr | Array) -> References:
        rows = self.frame.with_row_index().filter(condition)["index"].to_numpy().astype(np.int64)
        return self.take(rows)

    def take(self, rows: Array) -> References:
        return References(self.frame[rows], self.molecules.take(rows))

    def dft_spectra(self) -> References:
        """Without laboratory rows, and without calculations that stopped at dipole derivatives."""
        return self.where((pl.col("kind") == "dft") & pl.col("low").is_not_null())

    def in_folds(self, folds: Sequence[int]) -> References:
        return self.where(pl.col("fold").is_in(list(folds)))

    @property
    def charges(self) -> Array:
        return self.frame["charge"].to_numpy().astype(np.int64)

    @property
    def levels(self) -> Array:
        return self.frame["level"].fill_null(UNKNOWN_LEVEL).to_numpy()

    def band(self, name: str) -> list[tuple[Array, Array]]:
        """Each row's own edges and intensities in one band."""
        columns = self.frame[f"{name}_edges"].fill_null([0.0]), self.frame[name].fill_null([])
        pairs = zip(*columns, strict=True)
        # Scaled edges can step back where the scale factor changes.
        return [
            (np.maximum.accumulate(edges.to_numpy(), dtype=float), values.to_numpy().astype(float))
            for edges, values in pairs
        ]

    @cached_property
    def spectra(self) -> Spectra:
        """The rows on pahscreen's grid."""
        absolute = self.frame["absolute"].to_numpy()
        intensity = np.zeros((len(self), N_BINS))
        # A reference's low band can reach past ours, and hold a nitrile's stretch. Bands that were
        # normalised apart get typical totals, so that such a line has a fair share of our high
        # band.
        typical = self.molecules.n_atoms_and_hydrogens * TYPICAL_INTENSITY
        for name, guesses in zip(BAND_NAMES, typical.T, strict=True):
            for row, (edges, values) in enumerate(self.band(name)):
                scale = 1 if absolute[row] or not values.any() else guesses[row] / values.sum()
                intensity[row] += scale * np.diff(
                    np.interp(EDGES, edges, np.append(0, values.cumsum()))
                )
        for row in self.frame["wavenumbers"].is_not_null().arg_true():
            intensity[row] = bin_lines(*lines_of(self.frame, row))
        shares, totals = split_bands(intensity)
        return Spectra(
            shares=shares,
            totals=np.where(absolute[:, None], totals, 1),
            charge=self.charges,
            absolute=absolute,
            expected_error=np.full(len(self), np.nan, np.float32),
            level=self.levels,
            source=np.broadcast_to(DFT, len(self)),
            model=None,
            molecules=self.molecules,
            molecule_of_row=np.arange(len(self)),
        )

    def median_shares(self) -> Array:
        """For each of CHARGES, the bin-wise median of the cumulative spectra, as shares."""
        medians = np.zeros((len(CHARGES), N_BINS), np.float32)
        for index, charge in enumerate(CHARGES):
            own = self.spectra.shares[self.charges == charge]
            for band in BANDS if len(own) else ():
                medians[index, band] = np.diff(np.median(own[:, band].cumsum(1), 0), prepend=0)
        return medians.clip(0)
