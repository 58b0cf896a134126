"""Opening a database."""

import warnings
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from schemas.columns import LINE_COLUMNS, OMITTED_CHARGE_COLUMNS, REJECTED_COLUMNS, ROW
from schemas.errors import InputError
from screen.database import layout
from screen.database.folder import Folder
from screen.database.query import (
    Expressions,
    Selection,
    as_list,
    chosen_columns,
    collect,
    with_columns_only,
)
from screen.database.verify import damaged_files
from screen.progress import Report, silent

# Queries must start quickly, so whatever needs NumPy, Zarr, numba or RDKit is imported on use.
if TYPE_CHECKING:
    from schemas.job import SizeMeasure
    from screen.database.spectra_store import SpectraStore
    from screen.spectra import LineList, Spectra


class UnfinishedDatabaseWarning(UserWarning):
    """The job that writes this database is still running, or was interrupted."""


class Database:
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
        manifest, carbons = self.manifest, pl.col("n_carbon")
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

    def query(
        self,
        where: Expressions | None = None,
        columns: Expressions | None = None,
        report: Report = silent,
        **selection: Any,
    ) -> pl.DataFrame:
        """The rows of a `Selection`. `columns` are SQL expressions, or ratios such as 11.2/3.3."""
        chosen = chosen_columns(columns, self.schema)
        return self.rows(Selection(where, **selection).spectrum_rows(self, report), chosen)

    def rows(
        self, spectrum_rows: pl.Series, columns: Sequence[pl.Expr | str] | None = None
    ) -> pl.DataFrame:
        """These rows of the table, in this order. Only the files that hold them are read."""
        shards = (spectrum_rows // self.manifest.rows_per_shard).unique().sort()
        names = [layout.part_name(layout.TABLE, index) for index in shards]
        found = self._scan_files(names, self.schema).filter(
            pl.col(ROW).is_in(spectrum_rows.implode())
        )
        ordered = found.join(spectrum_rows.to_frame(ROW).lazy(), ROW, maintain_order="right")
        return collect(with_columns_only(ordered, columns) if columns else ordered)

    def spectra(self, molecule_ids: int | Iterable[int], charge: int = 0) -> "Spectra":
        """The spectra of these molecules in one charge, in the order given."""
        listed = molecule_ids if isinstance(molecule_ids, Iterable) else [molecule_ids]
        wanted = pl.Series("molecule_id", listed).cast(pl.Int64)
        found = (
            Selection(ids=wanted).matching(self).filter(charge=charge).select("molecule_id", ROW)
        )
        rows = wanted.to_frame().join(collect(found), "molecule_id", "left", maintain_order="left")
        absent = rows.filter(pl.col(ROW).is_null())["molecule_id"]
        if len(absent):
            raise InputError(f"{self.folder} has no molecule {absent[0]} in charge {charge}")
        return self.spectra_at(rows[ROW])

    def spectra_at(self, spectrum_rows: pl.Series) -> "Spectra":
        """The spectra at the `spectrum_row` of a query's result."""
        from screen.spectra import ROW_FIELDS, Spectra

        columns = {
            column.name: column.to_numpy() for column in self.rows(spectrum_rows, ROW_FIELDS)
        }
        return Spectra(
            intensity=self.store.intensity(spectrum_rows.to_numpy()),
            lines=self._line_lists(spectrum_rows),
            **{
                name: own.astype("T") if own.dtype == object else own
                for name, own in columns.items()
            },
        )

    def select(
        self,
        count: int,
        within: "SizeMeasure | None" = None,
        where: Expressions | None = None,
        out: str | Path | None = None,
    ) -> pl.DataFrame:
        """The rows of the molecules whose Perron roots are furthest apart.

        `out` stores them too.
        """
        from screen.database.diverse import copy_rows, diverse_rows

        rows = self.rows(diverse_rows(Selection(where).matching(self), count, within))
        if out is not None:
            texts = as_list(where)
            described = texts[0] if len(texts) == 1 else texts or None
            how = {"select": count, "select_within": within, "where": described}
            copy_rows(self, rows, out, how)
        return rows

    def similar(self, **options: Any) -> pl.DataFrame:
        """The rows whose spectra are nearest to a given one. See `similarity.similar`."""
        from screen.database.similarity import similar

        return similar(self, **options)

    def rescore(self, rows: pl.DataFrame, model: str | Path | None = None) -> pl.DataFrame:
        """Whole rows again, with the physics engine's values wherever it covers the molecule."""
        from screen.database.origin import model_of
        from screen.database.rescoring import rescore

        return rescore(rows, model_of(self, model))

    def export(self, out: str | Path, where: Expressions | None = None, **options: Any) -> int:
        """Write a selection in the format that the suffix names. See `export.formats.export`."""
        from screen.export.formats import export

        return export(self, Path(out), where=where, **options)

    def plot(self, kind: str = "spectra", where: Expressions | None = None, **options: Any) -> Any:
        """A Matplotlib figure of a selection. See `plots.database.plot`."""
        from screen.plots.database import plot

        return plot(self, kind, where=where, **options)

    def _line_lists(self, spectrum_rows: pl.Series) -> "list[LineList] | None":
        """None unless each row has one."""
        stored = collect(self.lines.filter(pl.col(ROW).is_in(spectrum_rows.implode())))
        found = spectrum_rows.to_frame(ROW).join(stored, ROW, maintain_order="left")
        if len(found) < len(spectrum_rows) or found.is_empty():
            return None
        pairs = zip(found["wavenumbers"], found["intensities"], strict=True)
        return [
            (wavenumbers.to_numpy(), intensities.to_numpy()) for wavenumbers, intensities in pairs
        ]

    def _scan(self, table: str, schema: pl.Schema | None = None) -> pl.LazyFrame:
        names = [name for name in self.manifest.checksums() if name.startswith(f"{table}/")]
        return self._scan_files(names, schema)

    def _scan_files(self, names: list[str], schema: pl.Schema | None) -> pl.LazyFrame:
        if not names:
            return pl.LazyFrame(schema=schema)
        paths = [self.folder.path(name) for name in names]
        return pl.scan_parquet(paths, glob=False, hive_partitioning=False)


def open(location: str | Path) -> Database:
    """Open the database in a local folder, or at an s3:// URL."""
    return Database(location)
