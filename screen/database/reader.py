"""Reading a database's table, spectra and line lists by row."""

import copy
import warnings
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import polars as pl

from schemas.columns import (
    EMITTER_COLUMNS,
    LINE_COLUMNS,
    OMITTED_CHARGE_COLUMNS,
    REJECTED_COLUMNS,
    ROW,
)
from schemas.errors import InputError
from schemas.formula import Formula
from schemas.manifest import Summary
from screen.database import layout
from screen.database.folder import Folder
from screen.database.query import collect, with_columns_only
from screen.database.sql.windows import Window, windows_in
from screen.database.verify import damaged_files

# Queries must start quickly, so whatever needs NumPy, Zarr, numba or RDKit is imported on use.
if TYPE_CHECKING:
    from screen.database.spectra_store import SpectraStore
    from screen.spectra.binning import LineList, LineTable
    from screen.spectra.fields import Field
    from screen.spectra.spectra import Spectra
    from screen.support.arrays import Array


class UnfinishedDatabaseWarning(UserWarning):
    """The job that writes this database is still running, or was interrupted."""


class Reader:
    """A database folder. Only shards that its manifest records are ever read."""

    # Where a user has named one. Emission is then computed afresh, the stored bands' too.
    field: "Field | None" = None

    def __init__(self, location: str | Path) -> None:
        self.folder = Folder.at(location)
        self.manifest = layout.read_manifest(self.folder)
        if not self.manifest.complete:
            warnings.warn(
                f"{self.folder} is unfinished ({len(self.manifest.shards)} of "
                f"{self.manifest.n_shards or 'its'} shards): run the same job again to finish it",
                UnfinishedDatabaseWarning,
                stacklevel=3,
            )

    def __repr__(self) -> str:
        summary = self.manifest.summary
        size = (
            f"{summary.n_spectra:,} spectra of {summary.n_molecules:,} molecules"
            if summary
            else "empty"
        )
        return f"<Database {self.folder}: {size}{'' if self.manifest.complete else ', unfinished'}>"

    def in_field(self, field: Any) -> Self:
        """The same database, whose emission is that in this radiation field."""
        if field is None:
            return self
        from screen.formats.fields import read_field

        lit = copy.copy(self)
        lit.field = read_field(field)
        return lit

    @cached_property
    def table(self) -> pl.LazyFrame:
        """One row for each molecule and charge, in the order of the stored spectra."""
        if not self.manifest.shards:
            raise InputError(f"{self.folder} has no finished shard yet")
        return self._scan(layout.TABLE)

    @cached_property
    def schema(self) -> pl.Schema:
        return collect(self.table.head(0)).schema

    @property
    def rejected(self) -> pl.LazyFrame:
        """The rows of the input file that were rejected, or repeat an earlier one."""
        return self._scan(layout.REJECTED, REJECTED_COLUMNS)

    @property
    def omitted_charges(self) -> pl.LazyFrame:
        """Charges that the job asked for, but in which the model cannot know a stored molecule."""
        return self._scan(layout.OMITTED_CHARGES, OMITTED_CHARGE_COLUMNS)

    @property
    def lines(self) -> pl.LazyFrame:
        """Line lists by `spectrum_row`, where the source gave them."""
        return self._scan(layout.LINES, LINE_COLUMNS)

    @cached_property
    def store(self) -> "SpectraStore":
        from screen.database.spectra_store import SpectraStore

        return SpectraStore(self.folder)

    def info(self) -> dict[str, Any]:
        """What the database holds, and how it was made."""
        manifest = self.manifest
        carbons = pl.col("n_carbon")
        facts = {"database": str(self.folder), "complete": manifest.complete}
        facts |= self.summary.described() if manifest.summary else {}
        if manifest.shards:
            by_charge = self.table.group_by("charge").agg(
                pl.col("absolute").all(), low=carbons.min(), high=carbons.max()
            )
            found = collect(by_charge.sort("charge"))
            facts |= {
                "charges": found["charge"].to_list(),
                "absolute_charges": found.filter("absolute")["charge"].to_list(),
                "carbons": [found["low"].min(), found["high"].max()],
                "columns": self.schema.names(),
            }
        shown = {
            "format_version",
            "job",
            "model_hash",
            "frequency_convention",
            "emission_energy_ev",
        }
        return facts | manifest.model_dump(include=shown)

    @cached_property
    def summary(self) -> Summary:
        """The plan's counts. Format 1 does not record where a limit ended an enumeration."""
        summary = self.manifest.summary or Summary()
        job = self.manifest.job
        is_cut = "max_hexagons" in job and job.get("limit") == summary.n_molecules
        if self.manifest.format_version > 1 or not (is_cut and self.manifest.complete):
            return summary
        last = collect(self.table.select(pl.col("n_rings").max())).item()
        return summary.model_copy(update={"cut_at": ("hexagons", last)})

    def may_lack_isomers(self, formula: Formula) -> bool:
        """Whether a limit has ended an enumeration within this formula's size."""
        measure, size = self.summary.cut_at or (None, 0)
        sizes = {
            "hexagons": formula.n_hexagons,
            "hydrogens": formula.n_hydrogen,
            "carbons": formula.n_carbon,
        }
        return bool(measure and formula.n_hexagons and (sizes[measure] or 0) >= size)

    def verify(self) -> dict[str, str]:
        """Each file that is missing, truncated or altered, with what is wrong."""
        return damaged_files(self.folder, self.manifest)

    def rows(
        self, spectrum_rows: pl.Series, columns: str | Sequence[pl.Expr | str] | None = None
    ) -> pl.DataFrame:
        """These rows of the table, in this order. Only the files that hold them are read."""
        columns = [columns] if isinstance(columns, str) else columns
        shards = (spectrum_rows // self.manifest.rows_per_shard).unique().sort()
        names = [layout.part_name(layout.TABLE, index) for index in shards]
        found = self._scan_files(names, self.schema).filter(
            pl.col(ROW).is_in(spectrum_rows.implode())
        )
        found = self.with_windows(found, columns or self.schema.names())
        ordered = found.join(spectrum_rows.to_frame(ROW).lazy(), ROW, maintain_order="right")
        return collect(with_columns_only(ordered, columns) if columns else ordered)

    def with_windows(self, rows: pl.LazyFrame, wanted: Iterable[pl.Expr | str]) -> pl.LazyFrame:
        """Add the windows that these expressions name, to whole rows in the table's order."""
        windows = windows_in(wanted, bands_too=self.field is not None)
        if not windows:
            return rows
        return rows.with_columns(
            *self._measured(collect(rows.select(ROW, "absolute", *EMITTER_COLUMNS)), windows)
        )

    def _measured(self, rows: pl.DataFrame, windows: dict[str, Window]) -> pl.DataFrame:
        from screen.database.measuring import measure
        from screen.database.scanning import scan
        from screen.spectra.fields import DEFAULT_FIELD

        def of_shard(part: pl.DataFrame, shares: "Array", totals: "Array") -> pl.DataFrame:
            lines = self.line_tables(part[ROW])
            return measure(windows, part, shares, totals, lines, self.field or DEFAULT_FIELD)

        empty = pl.DataFrame(schema=dict.fromkeys(windows, pl.Float32))
        parts = (part.select(empty.columns) for part in scan(self.store, rows, of_shard))
        return pl.concat([empty, *parts], rechunk=True)

    def stored_lines(self, spectrum_rows: pl.Series) -> pl.DataFrame:
        """The rows of `lines` that these have. Only the files that hold them are read."""
        shards = (spectrum_rows // self.manifest.rows_per_shard).unique().sort()
        names = ((layout.part_name(layout.LINES, index), index) for index in shards)
        present = [name for name, index in names if name in self.manifest.shards[index]]
        if not present:
            return pl.DataFrame(schema=LINE_COLUMNS)
        stored = self._scan_files(present, LINE_COLUMNS)
        return collect(stored.filter(pl.col(ROW).is_in(spectrum_rows.implode())))

    def line_tables(self, spectrum_rows: pl.Series) -> "Iterable[LineTable]":
        """For ascending rows, whose places among these the tables give."""
        from screen.spectra.binning import line_tables

        stored = self.stored_lines(spectrum_rows)
        places = spectrum_rows.search_sorted(stored[ROW]).to_numpy()
        lists = (stored["wavenumbers"], stored["intensities"])
        flat = (each.explode(empty_as_null=False).to_numpy() for each in lists)
        return line_tables(places, lists[0].list.len().to_numpy(), *flat)

    def spectra_at(self, spectrum_rows: pl.Series) -> "Spectra":
        """The spectra at the `spectrum_row` of a query's result."""
        import numpy as np

        from schemas.model_card import UNKNOWN_LEVEL
        from screen.spectra.spectra import ROW_FIELDS, Spectra

        rows = self.rows(spectrum_rows, [*ROW_FIELDS, "level", "source"])
        shares, totals = self.store.shares_and_totals(spectrum_rows.to_numpy())
        return Spectra(
            shares=shares,
            totals=totals,
            charge=rows["charge"].to_numpy(),
            absolute=rows["absolute"].to_numpy(),
            expected_error=rows["expected_error"].to_numpy(),
            level=rows["level"].fill_null(UNKNOWN_LEVEL).to_numpy(),
            source=rows["source"].to_numpy(),
            model=self.manifest.model_hash,
            molecules={column.name: column.to_numpy() for column in rows},
            molecule_of_row=np.arange(len(rows)),
            lines=self._line_lists(spectrum_rows),
        )

    def _line_lists(self, spectrum_rows: pl.Series) -> "list[LineList] | None":
        from screen.spectra.binning import NO_LINES

        stored = self.stored_lines(spectrum_rows)
        by_row = {
            row: (wavenumbers.to_numpy(), intensities.to_numpy())
            for row, wavenumbers, intensities in zip(*stored, strict=True)
        }
        return [by_row.get(row, NO_LINES) for row in spectrum_rows] if by_row else None

    def _scan(self, table: str, schema: pl.Schema | None = None) -> pl.LazyFrame:
        names = [name for name in self.manifest.checksums() if name.startswith(f"{table}/")]
        return self._scan_files(names, schema)

    def _scan_files(self, names: list[str], schema: pl.Schema | None) -> pl.LazyFrame:
        if not names:
            return pl.LazyFrame(schema=schema)
        paths = [self.folder.path(name) for name in names]
        return pl.scan_parquet(paths, glob=False, hive_partitioning=False)
