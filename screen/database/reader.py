"""Reading a database's table, spectra and line lists by row."""

import warnings
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from schemas.columns import LINE_COLUMNS, OMITTED_CHARGE_COLUMNS, REJECTED_COLUMNS, ROW
from schemas.errors import InputError
from screen.database import layout
from screen.database.folder import Folder
from screen.database.query import collect, with_columns_only
from screen.database.verify import damaged_files

# Queries must start quickly, so whatever needs NumPy, Zarr, numba or RDKit is imported on use.
if TYPE_CHECKING:
    from screen.database.spectra_store import SpectraStore
    from screen.spectra.binning import LineList
    from screen.spectra.spectra import Spectra


class UnfinishedDatabaseWarning(UserWarning):
    """The job that writes this database is still running, or was interrupted."""


class Reader:
    """A database folder. Only shards that its manifest records are ever read."""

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
    def is_predicted(self) -> bool:
        """False for imported DFT."""
        return self.manifest.model_hash is not None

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
        facts |= manifest.summary.model_dump() if manifest.summary else {}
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
        ordered = found.join(spectrum_rows.to_frame(ROW).lazy(), ROW, maintain_order="right")
        return collect(with_columns_only(ordered, columns) if columns else ordered)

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

        stored = collect(self.lines.filter(pl.col(ROW).is_in(spectrum_rows.implode())))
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
