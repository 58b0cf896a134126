"""The `Database` that users hold."""

from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack

import polars as pl

from screen.api.options import ObservationOptions, PlotOptions, SelectionOptions
from screen.database.query import Expressions, as_list, chosen_columns
from screen.database.reader import Reader
from screen.database.selection import Selection, rows_of_molecules
from screen.support.progress import Report, silent

# Queries must start quickly, so whatever needs NumPy, Zarr, numba or RDKit is imported on use.
if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from schemas.job import SizeMeasure
    from screen.spectra.spectra import Spectra


class Database(Reader):
    """A database of spectra, in a local folder or at an s3:// URL."""

    def query(
        self,
        where: Expressions | None = None,
        columns: Expressions | None = None,
        report: Report = silent,
        field: Any = None,
        **selection: Unpack[SelectionOptions],
    ) -> pl.DataFrame:
        """Return the rows that meet `where`, an SQL condition such as "charge = 1".

        `columns` are SQL expressions, or band ratios such as 11.2/3.3. `ids`, `smiles`, `formula`
        and `smarts` narrow the rows further, `sort` orders them, and `limit` keeps the first.
        With a radiation `field`, such as "17000 K", all emission is computed afresh in that.
        """
        chosen = chosen_columns(columns, self.schema)
        lit = self.in_field(field)
        return lit.rows(Selection(where, **selection).spectrum_rows(lit, report), chosen)

    def spectra(
        self, molecule_ids: int | Iterable[int], charge: int = 0, level: str | None = None
    ) -> "Spectra":
        """Return the spectra of these molecules in one charge, in the order given.

        `level` chooses among the levels of theory in a merged database.
        """
        from screen.spectra.levels import spelt_level

        listed = molecule_ids if isinstance(molecule_ids, Iterable) else [molecule_ids]
        return self.spectra_at(
            rows_of_molecules(self, listed, charge, level and spelt_level(level))
        )

    def select(
        self,
        count: int,
        within: "SizeMeasure | None" = None,
        where: Expressions | None = None,
        out: str | Path | None = None,
    ) -> pl.DataFrame:
        """Return the rows of the `count` molecules whose Perron roots are furthest apart.

        `within` spreads them over sizes first. `out` also stores them as a database.
        """
        from screen.database.diverse import copy_rows, diverse_rows

        rows = self.rows(diverse_rows(Selection(where).matching(self), count, within))
        if out is not None:
            texts = as_list(where)
            described = texts[0] if len(texts) == 1 else texts or None
            copy_rows(
                self, rows, out, {"select": count, "select_within": within, "where": described}
            )
        return rows

    def similar(
        self,
        *,
        molecule_id: int | None = None,
        smiles: str | None = None,
        spectrum: Any = None,
        charge: int | None = None,
        metric: Literal["emd", "cosine"] = "emd",
        window_um: tuple[float, float] = (5.8, 20.0),
        where: Expressions | None = None,
        limit: int = 10,
        model: str | Path | None = None,
        **observation: Unpack[ObservationOptions],
    ) -> pl.DataFrame:
        """Return the nearest rows, with their `distance`: EMD in cm⁻¹, or one minus the cosine.

        Give one target. A `molecule_id` or `smiles` in one `charge`, or a `spectrum` that is
        `Spectra`, is compared in absorption. An observed `spectrum` is compared in emission,
        and takes the options of `diagnose`.
        """
        from screen.analysis.similarity import Target, similar

        target = Target(molecule_id, smiles, spectrum, charge, model, dict(observation))
        return similar(self, target, metric, window_um, where, limit)

    def rescore(self, rows: pl.DataFrame, model: str | Path | None = None) -> pl.DataFrame:
        """Return whole rows again, with the physics engine's values where it covers them."""
        from screen.analysis.origin import model_of
        from screen.analysis.rescoring import rescore

        return rescore(rows, model_of(self, model), self.field)

    def export(
        self,
        out: str | Path,
        where: Expressions | None = None,
        *,
        columns: Expressions | None = None,
        energy_ev: float | None = None,
        field: Any = None,
        model: str | Path | None = None,
        overwrite: bool = False,
        report: Report = silent,
        **selection: Unpack[SelectionOptions],
    ) -> int:
        """Write rows, chosen as in `query`, in the format that the suffix names. Return how many.

        `columns` applies to Parquet and CSV. With `energy_ev` or a `field`, ECSV and FITS hold
        emission. `model` gives the line lists of XML.
        """
        from screen.api.export import export

        chosen = Selection(where, **selection)
        return export(
            self.in_field(field), Path(out), chosen, columns, energy_ev, model, overwrite, report
        )

    def plot(
        self,
        kind: str = "spectra",
        where: Expressions | None = None,
        **options: Unpack[PlotOptions],
    ) -> "Figure":
        """Draw rows, chosen as in `query`, as spectra, charges, sum, structures or density.

        Spectra take `unit`, `limits` and the options of `Spectra.curves`. A density map takes
        `x` and `y`, which are n_carbon and 11.2/3.3 by default, and `log_x` and `log_y`.
        """
        from screen.plots.database import plot

        drawing: dict[str, Any] = dict(options)
        selecting = drawing.keys() & {field.name for field in fields(Selection)}
        selection = Selection(where, **{name: drawing.pop(name) for name in selecting})
        return plot(self, kind, selection, **drawing)


def open(location: str | Path) -> Database:
    """Open the database in a local folder, or at an s3:// URL."""
    return Database(location)
