"""The values of a query's windows, for spectra that are stored or at hand."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from screen.database.sql.windows import Window
from screen.spectra.binning import LineTable
from screen.spectra.cascade import Emitters, emit_bins, emit_lines
from screen.spectra.fields import Field
from screen.spectra.windows import BinnedWindow, strongest_line, sum_of_lines
from screen.support.arrays import Array


def measure(
    windows: dict[str, Window],
    rows: pl.DataFrame,
    shares: Array,
    totals: Array,
    lines: Iterable[LineTable],
    field: Field,
) -> pl.DataFrame:
    """A column for each window. `rows` needs `absolute` and EMITTER_COLUMNS.

    `shares` times `totals` is in km/mol. Rows that are among the `lines` are measured there.
    """
    emitters = Emitters.of(rows)
    binned = {name: BinnedWindow(*window.wavenumbers) for name, window in windows.items()}
    emitting = [name for name, window in windows.items() if window.quantity == "emission"]
    values = {}
    if emitting:
        onto = np.column_stack([binned[name].shares for name in emitting])
        values = dict(
            zip(emitting, emit_bins(shares, totals, emitters, field, onto=onto).T, strict=True)
        )
    for name, window in windows.items():
        if name not in emitting:
            within = binned[name].peak if window.quantity == "peak" else binned[name].absorption
            values[name] = within(shares, totals)
    for places, wavenumbers, intensities in lines:
        if emitting:
            emitted = emit_lines(wavenumbers, intensities, emitters.take(places).photons(field))
        for name, window in windows.items():
            of_lines = strongest_line if window.quantity == "peak" else sum_of_lines
            strengths = emitted if name in emitting else intensities
            values[name][places] = of_lines(wavenumbers, strengths, *window.wavenumbers)
    unknown = np.where(rows["absolute"].to_numpy(), 1, np.nan)
    for name, window in windows.items():
        values[name] = 1e4 / values[name] if window.quantity == "peak" else values[name] * unknown
    return pl.DataFrame(values, nan_to_null=True).cast(pl.Float32)
