"""Opening a database."""

import warnings
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from schemas.columns import LINE_COLUMNS, OMITTED_CHARGE_COLUMNS, REJECTED_COLUMNS
from schemas.errors import InputError
from screen.database import layout, query
from screen.database.folder import Folder
from screen.database.query import Expressions
from screen.database.verify import damaged_files

if TYPE_CHECKING:
    from schemas.job import SizeMeasure
    from screen.database.spectra_store import SpectraStore
    from screen.spectra import LineList, Spectra

_SPECTRA_COLUMNS = (
    *("smiles", "structure_key", "formula", "charge"),
    *("n_carbon", "n_hydrogen", "absolute", "expected_error"),
)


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

    @property
    def table(self) -> pl.LazyFrame:
        """One row for each molecule and charge, in the order of the stored spectra."""
        if not self.manifest.shards:
            raise InputError(f"{self.folder} has no finished shard yet")
        return self._scan(layout.TABLE)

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
        # Zarr takes longer to import than most queries take to run.
        from screen.database.spectra_store import SpectraStore

        return SpectraStore(self.folder)

    def info(self) -> dict[str, Any]:
        """What the database holds, and how it was made."""
        manifest = self.manifest
        facts = {"database": str(self.folder), "complete": manifest.complete}
        facts |= manifest.summary.model_dump() if manifest.summary else {}
        if manifest.shards:
            carbons = pl.col("n_carbon")
            by_charge = (
                self.table.group_by("charge")
                .agg(pl.len(), pl.col("absolute").all(), low=carbons.min(), high=carbons.max())
                .sort("charge")
                .collect()
            )
            facts |= {
                "charges": by_charge["charge"].to_list(),
                "absolute_charges": by_charge.filter("absolute")["charge"].to_list(),
                "carbons": [by_charge["low"].min(), by_charge["high"].max()],
                "columns": self.table.collect_schema().names(),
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

    def matching(
        self, where: str | None = None, smiles: str | None = None, formula: str | None = None
    ) -> pl.LazyFrame:
        """The table's rows that meet an SQL condition, and have this structure or formula."""
        table = self.table
        if where is not None:
            table = table.filter(query.expression(where, table.collect_schema()))
        if formula is not None:
            table = table.filter(query.formula_condition(formula))
        if smiles is not None:
            from screen.structures.checks import require_smiles

            read = require_smiles([smiles], only_pahs=False)
            table = table.filter(structure_key=read.molecules.structure_key[0].decode())
            if read.formal_charges[0]:
                table = table.filter(charge=int(read.formal_charges[0]))
        return table

    def query(
        self,
        where: str | None = None,
        *,
        columns: Expressions | None = None,
        sort: Expressions | None = None,
        limit: int | None = None,
        smiles: str | None = None,
        formula: str | None = None,
    ) -> pl.DataFrame:
        """Filter, sort and cut the table. `columns` are SQL expressions, or ratios as in 11.2/3.3."""
        rows = query.ranked_rows(self.matching(where, smiles, formula), sort, limit)
        return self.rows(rows, columns)

    def rows(self, spectrum_rows: pl.Series, columns: Expressions | None = None) -> pl.DataFrame:
        """These rows of the table, in this order. Only the files that hold them are read."""
        schema = self.table.collect_schema()
        chosen = [query.named_expression(text, schema) for text in query.split_list(columns)]
        shards = (spectrum_rows // self.manifest.rows_per_shard).unique().sort()
        names = [layout.part_name(layout.TABLE, index) for index in shards]
        found = self._scan_files(names, schema).filter(
            pl.col(query.ROW).is_in(spectrum_rows.implode())
        )
        ordered = found.join(spectrum_rows.to_frame().lazy(), query.ROW, maintain_order="right")
        return query.collect(ordered.select(chosen) if chosen else ordered)

    def select(
        self,
        count: int,
        within: "SizeMeasure | None" = None,
        where: str | None = None,
        out: str | Path | None = None,
    ) -> pl.DataFrame:
        """The rows of the molecules whose Perron roots are furthest apart. `out` stores them too."""
        from screen.database.diverse import copy_rows, diverse_rows

        rows = self.rows(diverse_rows(self.matching(where), count, within))
        if out is not None:
            copy_rows(self, rows, out, {"select": count, "select_within": within, "where": where})
        return rows

    def spectra(self, molecule_ids: int | Iterable[int], charge: int = 0) -> "Spectra":
        """The spectra of these molecules in one charge, in the order given."""
        listed = molecule_ids if isinstance(molecule_ids, Iterable) else [molecule_ids]
        wanted = pl.Series("molecule_id", listed).cast(pl.Int64)
        ids = pl.col("molecule_id")
        found = self.table.filter(
            ids.is_between(wanted.min() or 0, wanted.max() or 0),
            ids.is_in(wanted.implode()),
            pl.col("charge") == charge,
        ).select("molecule_id", "spectrum_row", *_SPECTRA_COLUMNS)
        rows = wanted.to_frame().join(found.collect(), "molecule_id", "left", maintain_order="left")
        absent = rows.filter(pl.col("spectrum_row").is_null())["molecule_id"]
        if len(absent):
            raise InputError(f"{self.folder} has no molecule {absent[0]} in charge {charge}")
        return self.spectra_of(rows)

    def spectra_of(self, rows: pl.DataFrame) -> "Spectra":
        """The spectra of rows that were taken from `table` with all their columns."""
        from screen.spectra import Spectra

        columns = {name: rows[name].to_numpy() for name in _SPECTRA_COLUMNS}
        texts = {
            name: values.astype("T") for name, values in columns.items() if values.dtype == object
        }
        return Spectra(
            intensity=self.store.intensity(rows["spectrum_row"].to_numpy()),
            lines=self.line_lists(rows["spectrum_row"]),
            **columns | texts,
        )

    def line_lists(self, spectrum_rows: pl.Series) -> "list[LineList] | None":
        """The rows' line lists, or None unless each has one."""
        stored = self.lines.filter(pl.col("spectrum_row").is_in(spectrum_rows.implode())).collect()
        found = spectrum_rows.to_frame().join(stored, "spectrum_row", maintain_order="left")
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
