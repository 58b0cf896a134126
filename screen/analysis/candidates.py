"""A database's spectra as an observation would see them, ready to be mixed."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from schemas.columns import EMITTER_COLUMNS, ROW
from schemas.errors import InputError
from schemas.limits import SIZE_CLASS_NAMES
from screen.analysis.nonnegative import solve
from screen.analysis.populations import CHARGE_CLASS_NAMES, N_CLASSES, NEUTRAL, class_of, marginals
from screen.analysis.preparation import Prepared
from screen.analysis.source import Source
from screen.database.query import Expressions, collect
from screen.database.reader import Reader
from screen.database.scanning import scan
from screen.database.selection import Selection
from screen.spectra.cascade import Emitters, emit_bins
from screen.spectra.fields import Field
from screen.support.arrays import Array
from screen.support.progress import Report

QUANTITIES = ("ionised_share", *CHARGE_CLASS_NAMES, *SIZE_CLASS_NAMES, "mean_carbons")
CHARGE_COLUMNS = slice(1, 1 + len(CHARGE_CLASS_NAMES))
SIZE_COLUMNS = slice(1 + len(CHARGE_CLASS_NAMES), -1)
# A fit of this many over the full JWST range takes about 5.5 GB.
MAX_ROWS = 10_000_000
# No bin counts as known better than this share of the strongest band.
_ERROR_FLOOR = 0.003


def quantities_of(class_shares: Array, mean_carbons: Array) -> Array:
    """Mixtures × QUANTITIES."""
    charge, size = marginals(class_shares)
    return np.column_stack([1 - charge[:, NEUTRAL], charge, size, mean_carbons])


@dataclass(frozen=True)
class Candidates:
    """Each candidate's bands, divided by the observation's `errors` and then by their `lengths`."""

    columns: Array
    lengths: Array
    errors: Array
    rows: Array
    classes: Array
    n_carbon: Array

    def take(self, indices: Array) -> "Candidates":
        each = (self.rows, self.classes, self.n_carbon)
        return Candidates(
            self.columns[indices],
            self.lengths[indices],
            self.errors,
            *(own[indices] for own in each),
        )

    def fit(self, bands: Array) -> tuple[Array, Array]:
        """The mixture's members, and how many photons each absorbs."""
        members, weights = solve(self.columns, bands / self.errors)
        return members, weights / self.lengths[members]

    def bands(self, members: Array, photons: Array) -> Array:
        return self.columns[members] * (photons * self.lengths[members])[:, None] * self.errors

    def quantities(self, members: Array, photons: Array) -> Array:
        shares = photons / photons.sum()
        by_class = np.bincount(self.classes[members], shares, N_CLASSES)
        return quantities_of(by_class, shares[None] @ self.n_carbon[members])[0]


def load_candidates(
    database: Reader, where: Expressions | None, source: Source, whole: Prepared, report: Report
) -> Candidates:
    """One cascade over the database. Everything after it works on these few bins."""
    table = Selection(where).matching(database).filter("absolute")
    rows = collect(table.select(ROW, "charge", "n_carbon", *EMITTER_COLUMNS).head(MAX_ROWS + 1))
    if not 0 < len(rows) <= MAX_ROWS:
        raise InputError(f"fit needs 1 to {MAX_ROWS:,} rows with absolute intensities: see --where")
    errors = np.hypot(whole.errors[0], _ERROR_FLOOR * whole.bands.max())
    # Flux comes on any scale, which float32 may not hold.
    response = (whole.window.response(source.treatment) * (errors.min() / errors)).astype(
        np.float32
    )
    columns = np.empty((len(rows), len(errors)), np.float32)
    lengths = np.empty(len(rows))
    done = 0

    def weighted(part: pl.DataFrame, shares: Array, totals: Array) -> tuple[Array, Array]:
        bands = emit_bins(
            shares, totals, Emitters.of(part), Field.of(source.treatment.energy), onto=response
        )
        own = np.linalg.norm(bands, axis=1) + np.float32(1e-30)
        return bands / own[:, None], own

    for part, own in scan(database.store, rows, weighted):
        columns[done : done + len(own)] = part
        lengths[done : done + len(own)] = own / errors.min()
        done += len(own)
        report("spectra", done, len(rows))
    n_carbon = rows["n_carbon"].to_numpy()
    classes = class_of(rows["charge"].to_numpy(), n_carbon)
    return Candidates(columns, lengths, errors, rows[ROW].to_numpy(), classes, n_carbon)
