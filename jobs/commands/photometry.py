from typing import Annotated

from typer import Option

from jobs.commands import groups, options
from jobs.commands.output import print_table
from schemas.errors import InputError

_MAX_ROWS = 5_000_000
_ROWS_AT_ONCE = 32_768


def command(
    *,
    database: options.Database,
    selection: groups.Selection,
    filters: Annotated[
        str | None, Option(help="Such as F335M,F770W; by default all that see the bands.")
    ] = None,
    redshift: Annotated[float, Option(help="Where the molecules are put.")] = 0.0,
    field: options.Field = None,
    stretch_scale: options.StretchScale = None,
    as_json: options.Json = False,
) -> None:
    """Give each row's emission through JWST's NIRCam and MIRI filters, in eV per cm-1."""
    import polars as pl

    import screen
    from screen.database.selection import Selection

    opened = screen.open(database).in_field(field)
    rows = Selection(**selection).spectrum_rows(opened)
    if not 0 < len(rows) <= _MAX_ROWS:
        raise InputError(f"{len(rows):,} rows match, and 1 to {_MAX_ROWS:,} are needed")
    settings = options.given(field=opened.field, stretch_scale=stretch_scale)
    parts = []
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        own = rows[first : first + _ROWS_AT_ONCE]
        means = opened.spectra_at(own).photometry(filters, redshift, **settings)
        named = opened.rows(own, ["molecule_id", "formula", "charge"])
        parts.append(named.hstack(pl.DataFrame(means).cast(pl.Float32)))
    print_table(pl.concat(parts), as_json)
